package decode

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	// ErrInvalidText is wrapped by the error for text that PostgreSQL cannot store.
	ErrInvalidText = errors.New("which PostgreSQL cannot store: invalid_text: replace puts U+FFFD in its place")

	errNUL       = fmt.Errorf("holds a NUL character, %w", ErrInvalidText)
	errEncoding  = fmt.Errorf("holds bad UTF-8 or half a surrogate pair, %w", ErrInvalidText)
	errNonFinite = errors.New("holds NaN or Infinity, which a JSON document cannot")

	unescapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
)

// Content returns what a string holds, or any other value's text, unchecked.
// It allocates for a string with escapes, and for a container that a [Builder] made.
func (v *Value) Content() []byte {
	switch {
	case v.escaped:
		return appendUnescaped(nil, v.Text)
	case v.built():
		return v.appendBuilt(nil)
	}
	return v.Text
}

// AppendText appends [Value.Content] as UTF-8 with no NUL. What is not is an
// error, or with replace set becomes U+FFFD.
func (v *Value) AppendText(dst []byte, replace bool) ([]byte, error) {
	switch {
	case v.Plain:
		return append(dst, v.Text...), nil
	case v.escaped:
		return clean(appendUnescaped(dst, v.Text), len(dst), replace)
	case v.built():
		return clean(v.appendBuilt(dst), len(dst), replace)
	}
	return clean(append(dst, v.Text...), len(dst), replace)
}

// AppendJSON appends v as a standard JSON document, as it was written. Its
// strings are held to the rule of [Value.AppendText].
func (v *Value) AppendJSON(dst []byte, replace bool) ([]byte, error) {
	start := len(dst)
	var err error
	switch {
	case v.built():
		// The text passes through dst, and what is checked then moves into its place.
		dst = v.appendBuilt(dst)
		end := len(dst)
		dst, err = appendStandard(dst, dst[start:end], false, replace)
		dst = append(dst[:start], dst[end:]...)
	case v.Kind == Bytes:
		if v.Schema != nil {
			return appendBase64(dst, v.Text), nil
		}
		dst, err = appendStandard(dst, AppendQuoted(nil, v.Text), false, replace)
	case v.Kind == String:
		dst, err = appendStandard(append(dst, '"'), v.Text, true, replace)
		dst = append(dst, '"')
	default:
		dst, err = appendStandard(dst, v.Text, false, replace)
	}
	if err != nil {
		return dst, err
	}
	return clean(dst, start, replace)
}

// appendStandard copies checked JSON text, and looks in it for what the scanner
// lets through: NaN, Infinity, and the escapes of NUL and of half a pair.
func appendStandard(dst, text []byte, inString, replace bool) ([]byte, error) {
	copied := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case !inString && (c == 'N' || c == 'I'):
			return dst, errNonFinite
		case c == '\\':
			r, size := unescape(text[i:])
			switch {
			case r > 0:
			case replace:
				dst = utf8.AppendRune(append(dst, text[copied:i]...), utf8.RuneError)
				copied = i + size
			case r == 0:
				return dst, errNUL
			default:
				return dst, errEncoding
			}
			i += size - 1
		}
	}
	return append(dst, text[copied:]...), nil
}

// AppendQuoted appends text as a JSON string. Bytes that are not UTF-8 stay.
func AppendQuoted(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	plain := plainEnd(text, 0)
	dst = append(append(dst, '"'), text[:plain]...)
	for _, c := range text[plain:] {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// clean checks or repairs dst[start:].
func clean(dst []byte, start int, replace bool) ([]byte, error) {
	hasNUL := bytes.IndexByte(dst[start:], 0) >= 0
	switch {
	case !hasNUL && utf8.Valid(dst[start:]):
		return dst, nil
	case !replace && hasNUL:
		return dst, errNUL
	case !replace:
		return dst, errEncoding
	}
	text := string(dst[start:])
	dst = dst[:start]
	for _, r := range text {
		if r == 0 {
			r = utf8.RuneError
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst, nil
}

// appendUnescaped decodes the inside of a checked JSON string. Half a surrogate
// pair becomes one byte that is never UTF-8.
func appendUnescaped(dst, text []byte) []byte {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...)
		}
		dst = append(dst, text[:i]...)
		r, size := unescape(text[i:])
		if r < 0 {
			dst = append(dst, 0xff)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
		text = text[i+size:]
	}
}

// unescape reads the checked escape that text starts with. Half a pair is -1.
func unescape(text []byte) (r rune, size int) {
	if text[1] != 'u' {
		return rune(unescapes[text[1]]), 2
	}
	if r = codeUnit(text); !utf16.IsSurrogate(r) {
		return r, 6
	}
	if r = utf16.DecodeRune(r, codeUnit(text[6:])); r != utf8.RuneError {
		return r, 12
	}
	return -1, 6
}

// codeUnit returns the number in the \uXXXX that text starts with, or -1.
func codeUnit(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var r rune
	for _, c := range text[2:6] {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' <= 5:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}
