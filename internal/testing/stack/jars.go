package stack

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"time"
)

const fetchTimeout = 10 * time.Minute

//go:embed pom.xml
var pom []byte

// jarsDir returns where the broker's jars are, or will be.
func jarsDir() (string, error) { return brokerJars.dir() }

// jarSet is the dependencies of one pom.
type jarSet struct {
	name string
	pom  []byte
}

var brokerJars = jarSet{"kafka", withKafka(pom, os.Getenv("LOCKSTEP_KAFKA_VERSION"))}

var kafkaVersion = regexp.MustCompile(`(<artifactId>kafka_2\.13</artifactId>\s*<version>)[^<]+`)

// withKafka returns the pom with another version of the broker, if one is given.
func withKafka(pom []byte, version string) []byte {
	if version == "" {
		return pom
	}
	return kafkaVersion.ReplaceAll(pom, []byte("${1}"+version))
}

// dir is named after the pom's content, so a changed version is fetched anew.
func (j jarSet) dir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for jars: %w", err)
	}
	sum := sha256.Sum256(j.pom)
	return filepath.Join(cache, "lockstep", fmt.Sprintf("%s-%x", j.name, sum[:6])), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// KafkaJars returns the folder of the broker's jars, which Maven fills on first
// use.
func KafkaJars(ctx context.Context) (string, error) {
	dir, err := brokerJars.fetch(ctx)
	if err != nil {
		return "", fmt.Errorf("get Kafka's jars (LOCKSTEP_STACK=embedded needs none): %w", err)
	}
	return dir, nil
}

// fetch returns the set's folder. It appears only when it is complete, and one
// process at a time fetches, since Maven's own repository is not safe for several.
func (j jarSet) fetch(ctx context.Context) (string, error) {
	dir, err := j.dir()
	if err != nil || exists(dir) {
		return dir, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	lock, err := lockFile(ctx, filepath.Join(filepath.Dir(dir), "lock"))
	if err != nil {
		return "", fmt.Errorf("lock the folder of jars: %w", err)
	}
	defer lock.Close()
	if exists(dir) {
		return dir, nil
	}

	fmt.Fprintf(os.Stderr, "stack: fetching the %s jars with Maven, once, into %s\n", j.name, dir)
	work := dir + ".partial"
	defer os.RemoveAll(work)
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o755), os.WriteFile(filepath.Join(work, "pom.xml"), j.pom, 0o644)); err != nil {
		return "", err
	}
	var out bytes.Buffer
	mvn := exec.CommandContext(ctx, "mvn", "-q", "-B", "dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars")
	mvn.Dir, mvn.Stdout, mvn.Stderr, mvn.WaitDelay = work, &out, &out, time.Second
	process, err := StartProcess(mvn)
	if err == nil {
		err = process.Wait()
	}
	if err != nil {
		return "", fmt.Errorf("fetch the %s jars with Maven: %w\n%s", j.name, err, tail(out.Bytes()))
	}
	return dir, os.Rename(filepath.Join(work, "jars"), dir)
}

// lockFile waits for an exclusive lock, which lasts until the file is closed.
func lockFile(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || ctx.Err() != nil {
			return nil, errors.Join(err, ctx.Err(), file.Close())
		}
		time.Sleep(100 * time.Millisecond)
	}
}
