package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// isDigits reports whether text is a decimal number without a sign.
func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// isSigned reports whether text begins as a relative shift does in Kafka's own tools.
func isSigned(text string) bool { return strings.HasPrefix(text, "+") || strings.HasPrefix(text, "-") }

// decimalValue is a flag of one or several integers. On its own pflag reads 010
// as 8 and +1 as 1, which picks a partition or an offset that nobody meant.
type decimalValue struct{ pflag.Value }

func (v decimalValue) Set(text string) error {
	numbers := strings.Split(text, ",")
	for i, number := range numbers {
		if !isDigits(number) {
			return errors.New("a number takes only decimal digits, and no sign")
		}
		numbers[i] = cmp.Or(strings.TrimLeft(number, "0"), "0")
	}
	return v.Value.Set(strings.Join(numbers, ","))
}

// readNumbersAsDecimal makes a decimalValue of each integer flag of cmd and its subcommands.
func readNumbersAsDecimal(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if strings.HasPrefix(strings.TrimPrefix(f.Value.Type(), "u"), "int") {
			f.Value = decimalValue{f.Value}
		}
	})
	for _, sub := range cmd.Commands() {
		readNumbersAsDecimal(sub)
	}
}
