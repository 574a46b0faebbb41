package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/spf13/cobra"
)

// version is set for a release, with -ldflags "-X main.version=v1.2.3". Without
// it the version is the one that Go derives from the commit.
var version string

func newVersionCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: noArgs}
	out := newReporter[versionResult](a, cmd)
	cmd.RunE = func(*cobra.Command, []string) error { return out.print(currentVersion()) }
	return cmd
}

type versionResult struct {
	Version    string `json:"version"`
	Go         string `json:"go"`
	Librdkafka string `json:"librdkafka"`
	Platform   string `json:"platform"`
}

func currentVersion() versionResult {
	var built string
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	_, librdkafka := kafka.LibraryVersion()
	return versionResult{
		Version:    cmp.Or(version, built, "(devel)"),
		Go:         runtime.Version(),
		Librdkafka: librdkafka,
		Platform:   runtime.GOOS + "/" + runtime.GOARCH,
	}
}

func (v versionResult) String() string {
	return fmt.Sprintf("sink %s, %s, librdkafka %s, %s", v.Version, v.Go, v.Librdkafka, v.Platform)
}
