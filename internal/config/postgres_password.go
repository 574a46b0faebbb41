package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
)

// passwordFile is the path of a file that holds only a password.
type passwordFile string

func readPasswordFile(v value) passwordFile {
	path, _ := v.word()
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(v.r.in.File), path)
	}
	file := passwordFile(path)
	if _, err := file.read(); err != nil {
		// Without the path, which may be the password by mistake.
		v.fail("must name a file that holds the password: %v", err)
	}
	return file
}

func (f passwordFile) read() (string, error) {
	data, err := readFile(string(f))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "", pathErr.Err
	} else if err != nil {
		return "", err
	}
	password := strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n")
	if password == "" {
		return "", errors.New("the file is empty")
	}
	return password, nil
}

// beforeConnect gives a new connection the password that the file holds now.
func (f passwordFile) beforeConnect(_ context.Context, conn *pgx.ConnConfig) error {
	password, err := f.read()
	conn.Password = password
	if err != nil {
		// As a failure to connect, it is waited out like any other.
		conn.DialFunc = func(context.Context, string, string) (net.Conn, error) {
			return nil, fmt.Errorf("cannot read postgres.password_file %s: %w", f, err)
		}
	}
	return nil
}
