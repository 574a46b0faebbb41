package stacktest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/lockstep-sink/lockstep/internal/testing/stack"
)

// Browse loads a page of this machine in headless Chromium, and runs its script
// for 3 seconds of the page's own clock. It returns the document as it then is,
// and the browser's log. Without Chromium it skips the test, unless
// LOCKSTEP_STACK is local or CI is set.
func Browse(t testing.TB, url string) (document, log string) {
	t.Helper()
	Slow(t)
	binary, err := chromium()
	if err != nil && os.Getenv("LOCKSTEP_STACK") != "local" && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	check(t, err)
	// Not t.TempDir, which fails the test if a helper process still writes there.
	dir, err := stack.NewDir("chromium")
	check(t, err)
	t.Cleanup(func() { _ = dir.Remove() })
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + dir.Path,
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--enable-logging=stderr", "--virtual-time-budget=3000", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := bounded()
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, append(args, url)...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, patience
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\n%s", binary, err, &stderr)
	}
	return stdout.String(), stderr.String()
}

func chromium() (string, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("this test needs Chromium on the PATH; Debian's package is chromium")
}
