// Package protobuf reads Protobuf records by a schema that it compiles at run
// time, from a registry's text or from a local file.
package protobuf

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// mainName stands for a registered schema, which has no file name.
const mainName = "<schema>"

// Compile compiles the schema main, whose imports are in sources by name. Each
// is the text of a .proto file, or a FileDescriptorProto in base64.
func Compile(ctx context.Context, main string, sources map[string]string) (*File, error) {
	return compile(ctx, mainName, main, func(name string) (string, error) {
		if text, ok := sources[name]; ok {
			return text, nil
		}
		return "", fs.ErrNotExist
	})
}

// CompileFile compiles a .proto file. An import is looked for from the file's
// directory and then from each above it, since most start from a tree's root.
func CompileFile(ctx context.Context, path string) (*File, error) {
	main, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	return compile(ctx, path, string(main), func(name string) (string, error) {
		for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
			text, err := os.ReadFile(filepath.Join(dir, name))
			if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
				return string(text), err
			}
		}
	})
}

func compile(ctx context.Context, name, main string, read func(name string) (string, error)) (*File, error) {
	root, err := parse(name, main)
	if err != nil {
		return nil, fmt.Errorf("not a Protobuf schema: %w", err)
	}
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		if path == name {
			return root, nil
		}
		return resolve(path, read)
	})}
	files, err := compiler.Compile(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("the Protobuf schema does not compile: %w", err)
	}
	return newFile(files[0], root.Proto != nil), nil
}

// standard finds google/protobuf/*, and nothing else.
var standard = protocompile.WithStandardImports(protocompile.CompositeResolver{})

// resolve passes over a registered copy of a standard file, which may be of
// any age, and would clash with the one that other standard files import.
func resolve(name string, read func(name string) (string, error)) (protocompile.SearchResult, error) {
	if found, err := standard.FindFileByPath(name); err == nil {
		return found, nil
	}
	text, err := read(name)
	if errors.Is(err, fs.ErrNotExist) {
		if text, err = builtIn[name], nil; text == "" {
			err = fmt.Errorf("the import %q is missing", name)
		}
	}
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	return parse(name, text)
}

// parse returns a descriptor if the source lists its map entries as messages,
// and otherwise a syntax tree, whose errors have line numbers.
func parse(name, text string) (protocompile.SearchResult, error) {
	if raw, err := base64.StdEncoding.DecodeString(text); err == nil && len(raw) > 0 {
		file := new(descriptorpb.FileDescriptorProto)
		if proto.Unmarshal(raw, file) == nil {
			file.Name = &name
			tidy(file.ProtoReflect())
			return protocompile.SearchResult{Proto: file}, nil
		}
	}
	tree, err := parser.Parse(name, strings.NewReader(text), reporter.NewHandler(nil))
	if err != nil {
		return protocompile.SearchResult{}, err
	}
	// A registry prints a descriptor's maps as entry messages with the option
	// map_entry, which a compiler refuses in text.
	result, err := parser.ResultFromAST(tree, true, reporter.NewHandler(reporter.NewReporter(func(err reporter.ErrorWithPos) error {
		if strings.Contains(err.Error(), "map_entry") {
			return nil
		}
		return err
	}, nil)))
	if err != nil && !errors.Is(err, reporter.ErrInvalidSource) {
		return protocompile.SearchResult{}, err
	}
	file := result.FileDescriptorProto()
	tidy(file.ProtoReflect())
	if markEntries(file.MessageType) {
		return protocompile.SearchResult{Proto: file}, nil
	}
	return protocompile.SearchResult{ParseResult: result}, nil
}

// tidy removes, from a descriptor and all that it holds, what has no bearing on
// a record and yet could fail to compile: custom options, which a registry
// prints in a form of its own, and the empty JSON names of generated code.
func tidy(descriptor protoreflect.Message) {
	if field, ok := descriptor.Interface().(*descriptorpb.FieldDescriptorProto); ok && field.JsonName == nil {
		field.JsonName = field.Name
	}
	descriptor.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case !field.IsList():
			tidy(value.Message())
		default:
			list, kept := value.List(), 0
			for i := range list.Len() {
				item := list.Get(i).Message()
				option, _ := item.Interface().(*descriptorpb.UninterpretedOption)
				if name := option.GetName(); len(name) == 0 || !name[0].GetIsExtension() {
					tidy(item)
					list.Set(kept, list.Get(i))
					kept++
				}
			}
			list.Truncate(kept)
		}
		return true
	})
}

// markEntries makes real map entries of the messages that say they are.
func markEntries(messages []*descriptorpb.DescriptorProto) (found bool) {
	for _, m := range messages {
		found = markEntries(m.NestedType) || found
		if !slices.ContainsFunc(m.GetOptions().GetUninterpretedOption(), func(o *descriptorpb.UninterpretedOption) bool {
			return len(o.Name) == 1 && o.Name[0].GetNamePart() == "map_entry" && o.GetIdentifierValue() == "true"
		}) {
			continue
		}
		found, m.Options, m.OneofDecl = true, &descriptorpb.MessageOptions{MapEntry: proto.Bool(true)}, nil
		for _, field := range m.Field {
			field.OneofIndex, field.Proto3Optional = nil, nil
		}
	}
	return found
}
