package caches

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"baton.dev/baton/internal/agent/mask"
)

// pack writes a folder's files, folders and links. It follows no link, and stops at a secret.
func pack(to io.Writer, dir string, secrets *mask.Masker) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	p := packer{root, tar.NewWriter(to), secrets}
	if err := p.folder("."); err != nil {
		return err
	}
	return p.out.Close()
}

type packer struct {
	root    *os.Root
	out     *tar.Writer
	secrets *mask.Masker
}

// folder does without fs.WalkDir, which takes no name that is not UTF-8.
func (p packer) folder(name string) error {
	dir, err := p.root.Open(name)
	if err != nil {
		return err
	}
	entries, err := dir.Readdirnames(0)
	if err := errors.Join(err, dir.Close()); err != nil {
		return err
	}
	slices.Sort(entries)
	for _, entry := range entries {
		if err := p.entry(name + "/" + entry); err != nil {
			return err
		}
	}
	return nil
}

func (p packer) entry(name string) error {
	info, err := p.root.Lstat(name)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
		if err := p.out.WriteHeader(header); err != nil {
			return err
		}
		return p.folder(name)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = p.root.Readlink(name); err != nil {
			return err
		}
		return p.out.WriteHeader(header)
	case 0:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		return p.file(header)
	}
	return nil // A socket or a pipe means nothing to a later run.
}

func (p packer) file(header *tar.Header) error {
	file, err := p.root.OpenFile(header.Name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := p.out.WriteHeader(header); err != nil {
		return err
	}
	if _, err = p.secrets.Copy(p.out, file); errors.As(err, new(*mask.FoundError)) {
		return fmt.Errorf("%s: %w", header.Name, err)
	}
	return err
}

// unpack fills an empty folder. Nothing is written outside it, whatever names and links there are.
func unpack(from io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var readOnly []*tar.Header
	for in := tar.NewReader(from); ; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = create(root, header, in)
		}
		if err != nil {
			return err
		}
		if header.Typeflag == tar.TypeDir && header.Mode&0o200 == 0 {
			readOnly = append(readOnly, header)
		}
	}
	for _, header := range slices.Backward(readOnly) {
		err = errors.Join(err, root.Chmod(header.Name, header.FileInfo().Mode().Perm()))
	}
	return err
}

func create(root *os.Root, header *tar.Header, contents io.Reader) error {
	mode := header.FileInfo().Mode().Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		return root.Mkdir(header.Name, mode|0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	}
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, contents)
	// Build tools tell by a file's time whether it is current.
	return errors.Join(err, file.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
}
