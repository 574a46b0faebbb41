package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/lockstep-sink/lockstep/internal/command/wiring"
	"github.com/lockstep-sink/lockstep/internal/config"
)

const deployment = "../../configs/deploy/"

func deploymentFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(deployment + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func listensOn(t *testing.T, file string) string {
	t.Helper()
	c, err := config.Load(config.Input{File: file, Checks: wiring.Checks})
	if err != nil {
		t.Fatal(err)
	}
	return c.Listen
}

func TestComposeGivesItsConfigEveryVariable(t *testing.T) {
	var compose struct {
		Services map[string]struct {
			Environment map[string]string
			Ports       []string
		}
	}
	if err := yaml.Unmarshal([]byte(deploymentFile(t, "compose.yaml")), &compose); err != nil {
		t.Fatal(err)
	}
	service := compose.Services["sink"]
	for name, value := range service.Environment {
		t.Setenv(name, value)
	}
	if listen := listensOn(t, deployment+"sink.yaml"); listen == "" || !strings.HasSuffix(service.Ports[0], listen) {
		t.Errorf("the sink listens on %q, and the ports are %q", listen, service.Ports)
	}
}

func TestKubernetesProbesThePortOfItsConfig(t *testing.T) {
	configMap, pods, _ := strings.Cut(deploymentFile(t, "kubernetes.yaml"), "\n---\n")
	var parsed struct{ Data map[string]string }
	if err := yaml.Unmarshal([]byte(configMap), &parsed); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "sink.yaml")
	if err := os.WriteFile(file, []byte(parsed.Data["sink.yaml"]), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DATABASE_URL", "postgres://localhost/shop")
	port := regexp.MustCompile(`containerPort: (\d+)`).FindStringSubmatch(pods)
	if listen := listensOn(t, file); port == nil || listen != ":"+port[1] {
		t.Errorf("the sink listens on %q, and the pod has %q", listen, port)
	}
}

func TestSystemdDoesNotRestartWhatNeedsAPerson(t *testing.T) {
	want := fmt.Sprintf("\nRestartPreventExitStatus=%d %d\n", exitUsage, exitStopped)
	if !strings.Contains(deploymentFile(t, "lockstep.service"), want) {
		t.Errorf("the unit lacks %q", want)
	}
}
