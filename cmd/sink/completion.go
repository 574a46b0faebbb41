package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
)

// newCompletionCommand stands in for cobra's own, which answers an unknown
// shell with its help text and exit status 0.
func newCompletionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish"}
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a script that completes commands and flags",
		Example: `  source <(sink completion bash)
  sink completion zsh > "${fpath[1]}/_sink"
  sink completion fish > ~/.config/fish/completions/sink.fish`,
		ValidArgs: shells,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(shells, args[0]) {
				return errors.New("name one shell: bash, zsh or fish")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			root, out := cmd.Root(), cmd.OutOrStdout()
			switch args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			}
			return root.GenFishCompletion(out, true)
		},
	}
}
