package stack

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Disk is a small file system that can really be filled: a tmpfs in the user and
// mount namespaces of a process that only holds it. It takes Linux but not root,
// and adds nothing to the machine's mounts. Others reach it through /proc.
type Disk struct {
	dir    *Dir
	holder *Process
}

// The holder makes the files, since the namespace knows no other user. It ends
// with its standard input.
const diskScript = `mount -t tmpfs -o "size=$1" tmpfs "$2" && mkdir "$2/space" && : >"$2/filler" && echo mounted && read -r _`

// NewDisk mounts a file system of that size, for the user that PostgreSQL runs as.
func NewDisk(bytes int64) (*Disk, error) {
	owner, err := postgresUser()
	if err != nil {
		return nil, err
	}
	r, err := newLocalRunner("disk", owner, nil)
	if err != nil {
		return nil, err
	}
	d := &Disk{dir: r.dir}
	if err := d.mount(owner, bytes); err != nil {
		return nil, errors.Join(fmt.Errorf("mount a small disk, which takes Linux, the packages util-linux and mount, "+
			"and user namespaces for unprivileged users: %w", err), d.Close())
	}
	return d, nil
}

func (d *Disk) mount(owner *syscall.Credential, bytes int64) error {
	cmd := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", diskScript, "lockstep-disk",
		strconv.FormatInt(bytes, 10), d.dir.Path)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: owner}
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = input, input
	d.holder, err = StartProcess(cmd)
	if err = errors.Join(err, input.Close()); err != nil {
		return err
	}
	if line, _ := bufio.NewReader(io.LimitReader(output, 4096)).ReadString('\n'); line != "mounted\n" {
		return errors.New(strings.TrimSpace(line))
	}
	return nil
}

func (d *Disk) path(name string) string {
	return filepath.Join("/proc", strconv.Itoa(d.holder.Pid()), "root", d.dir.Path, name)
}

// Path returns an empty folder on the disk.
func (d *Disk) Path() string { return d.path("space") }

// Fill takes all the space that is left.
func (d *Disk) Fill() error {
	filler, err := os.OpenFile(d.path("filler"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer filler.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	if errors.Is(err, syscall.ENOSPC) {
		return nil
	}
	return err
}

// Free gives back what Fill took.
func (d *Disk) Free() error { return os.Truncate(d.path("filler"), 0) }

// Close removes the disk with all that is on it.
func (d *Disk) Close() error {
	var err error
	if d.holder != nil {
		err = d.holder.Stop(syscall.SIGKILL)
	}
	return errors.Join(err, d.dir.Remove())
}
