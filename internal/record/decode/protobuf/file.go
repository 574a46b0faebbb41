package protobuf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// File is a compiled schema. It is safe for concurrent use.
type File struct {
	descriptor protoreflect.FileDescriptor
	// listsEntries says that the source has its map entries as messages.
	listsEntries bool
	hasRequired  bool
	// messages and extensions hold those of the imports too.
	messages   map[protoreflect.FullName]*Message
	extensions protoregistry.Types
	// top are the messages that the file itself declares, in order.
	top []*Message
}

// declarer is a file or a message.
type declarer interface {
	Messages() protoreflect.MessageDescriptors
	Extensions() protoreflect.ExtensionDescriptors
}

func newFile(descriptor protoreflect.FileDescriptor, listsEntries bool) *File {
	f := &File{descriptor: descriptor, listsEntries: listsEntries, messages: map[protoreflect.FullName]*Message{}}
	f.addFile(descriptor, map[string]bool{})
	for _, m := range f.messages {
		m.link()
	}
	for i := range descriptor.Messages().Len() {
		f.top = append(f.top, f.messages[descriptor.Messages().Get(i).FullName()])
	}
	return f
}

func (f *File) addFile(file protoreflect.FileDescriptor, seen map[string]bool) {
	if seen[file.Path()] {
		return
	}
	seen[file.Path()] = true
	f.add(file)
	for i := range file.Imports().Len() {
		f.addFile(file.Imports().Get(i).FileDescriptor, seen)
	}
}

func (f *File) add(parent declarer) {
	for i := range parent.Extensions().Len() {
		// The compiler has refused two extensions with one name or number.
		_ = f.extensions.RegisterExtension(dynamicpb.NewExtensionType(parent.Extensions().Get(i)))
	}
	for i := range parent.Messages().Len() {
		descriptor := parent.Messages().Get(i)
		f.messages[descriptor.FullName()] = newMessage(f, descriptor)
		f.add(descriptor)
	}
}

// At returns the message that a record's indexes select: one of the file's,
// and then nested ones. No indexes select the first.
//
// Serializers disagree on whether a map field's hidden entry message counts.
// Java's counts the messages that the schema's text shows, and those that work
// from descriptors count all. Where both lead to a message, each record decides.
func (f *File) At(indexes []int) (*Message, error) {
	switch {
	case len(indexes) == 0:
		return f.Named("")
	case len(indexes) == 1 && uint(indexes[0]) < uint(len(f.top)): // no entry message is among these
		return f.top[indexes[0]], nil
	}
	first, second := f.walk(indexes, f.listsEntries), f.walk(indexes, !f.listsEntries)
	switch {
	case first == nil && second == nil:
		return nil, fmt.Errorf("the Protobuf schema has no message at the indexes %v", slices.Clone(indexes[:min(len(indexes), 10)]))
	case first == nil:
		return second, nil
	case second == nil || second == first:
		return first, nil
	}
	either := *first
	either.rival = second
	return &either, nil
}

func (f *File) walk(indexes []int, countEntries bool) *Message {
	var at protoreflect.MessageDescriptor
	among := f.descriptor.Messages()
	for _, index := range indexes {
		if at = nth(among, index, countEntries); at == nil || at.IsMapEntry() {
			return nil
		}
		among = at.Messages()
	}
	return f.messages[at.FullName()]
}

func nth(messages protoreflect.MessageDescriptors, n int, countEntries bool) protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		if m := messages.Get(i); countEntries || !m.IsMapEntry() {
			if n == 0 {
				return m
			}
			n--
		}
	}
	return nil
}

// Named returns a message by its name, with or without the file's package.
// The empty name selects the file's first.
func (f *File) Named(name string) (*Message, error) {
	top := f.descriptor.Messages()
	if name == "" {
		if top.Len() == 0 {
			return nil, errors.New("the Protobuf schema has no message")
		}
		return f.messages[top.Get(0).FullName()], nil
	}
	for _, full := range []string{string(f.descriptor.Package()) + "." + name, strings.TrimPrefix(name, ".")} {
		if m := f.messages[protoreflect.FullName(full)]; m != nil && !m.descriptor.IsMapEntry() {
			return m, nil
		}
	}
	names := make([]string, top.Len())
	for i := range names {
		names[i] = string(top.Get(i).FullName())
	}
	return nil, fmt.Errorf("the Protobuf schema has no message %q: it has [%s]", name, strings.Join(names, ", "))
}
