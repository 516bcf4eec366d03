package loose

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Object reads the fields of a map that has fixed keys. It treats null and unknown alike, as absent, so that it can
// check the part of a configuration that is known. After the first mistake, which Err returns, results mean nothing.
type Object struct {
	fields map[string]Value
	err    error
}

// Object checks that the value has no keys but these. Another key is harmless while it is null, as an optional()
// attribute of a typed variable may be.
func (v Value) Object(keys ...string) *Object {
	o := &Object{fields: v.Entries}
	if v.Present() && v.Kind != Map {
		o.Failf("it must be an object with the keys %s, not %s", strings.Join(keys, ", "), v.Kind)
	}
	for _, key := range slices.Sorted(maps.Keys(v.Entries)) {
		if v.Entries[key].Kind == Null || slices.Contains(keys, key) {
			continue
		}
		shown, hint := fmt.Sprintf("%.100s", key), ""
		if near := topology.Nearest(shown, topology.NewIDs(keys...)); near != "" {
			hint = fmt.Sprintf(" Did you mean %q?", near)
		}
		o.Failf("there is no key %q.%s The keys are %s", shown, hint, strings.Join(keys, ", "))
		break
	}
	return o
}

// Err returns the first mistake.
func (o *Object) Err() error {
	return o.err
}

// Failf records a mistake, unless there is an earlier one.
func (o *Object) Failf(format string, args ...any) {
	if o.err == nil {
		o.err = fmt.Errorf(format, args...)
	}
}

// Require refuses fields that are missing or null.
func (o *Object) Require(keys ...string) {
	for _, key := range keys {
		if o.fields[key].Kind == Null {
			o.Failf("%s is required, but it is missing or null", key)
		}
	}
}

// Known reports whether nothing within the fields is unknown.
func (o *Object) Known(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return !o.fields[key].Known() })
}

// String reads a field exactly as it is, and reports whether it is present.
func (o *Object) String(key string) (text string, present bool) {
	return o.scalar(key, o.fields[key], "a string")
}

func (o *Object) scalar(name string, v Value, wanted string) (text string, present bool) {
	if v.Kind == List || v.Kind == Map {
		o.Failf("%s must be %s, not %s", name, wanted, v.Kind)
		return "", false
	}
	return v.Text, v.Present()
}

// Int reads a whole number, which may be given as a string. It is nil when the field is absent.
func (o *Object) Int(key string) *int64 {
	text, present := o.scalar(key, o.fields[key], "a number")
	if !present {
		return nil
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) > math.MaxInt32 {
		o.Failf("%s takes only small whole numbers, and %.40q is not one", key, text)
		return nil
	}
	return new(int64(number))
}

// Bool reads true or false, which may be given as a string. It is false when the field is absent.
func (o *Object) Bool(key string) bool {
	text, present := o.scalar(key, o.fields[key], "true or false")
	value, err := strconv.ParseBool(strings.TrimSpace(text))
	if present && err != nil {
		o.Failf("%s must be true or false, not %.40q", key, text)
	}
	return value
}

// Strings reads those items of a list that are present.
func (o *Object) Strings(key string, limit int) []string {
	var texts []string
	if list := o.fields[key]; o.fits(key, List, limit) {
		for _, item := range list.Items {
			if text, present := o.scalar("each item of "+key, item, "a string"); present {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// StringMap reads those entries of a map that are present.
func (o *Object) StringMap(key string, limit int) map[string]string {
	texts := map[string]string{}
	if entries := o.fields[key].Entries; o.fits(key, Map, limit) {
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			if text, present := o.scalar("each value of "+key, entries[name], "a string"); present {
				texts[name] = text
			}
		}
	}
	return texts
}

func (o *Object) fits(key string, kind Kind, limit int) bool {
	v := o.fields[key]
	switch size := len(v.Items) + len(v.Entries); {
	case v.Present() && v.Kind != kind:
		o.Failf("%s must be %s of strings, not %s", key, kind, v.Kind)
	case size > limit:
		o.Failf("%s has %d elements, and must contain at most %d", key, size, limit)
	default:
		return true
	}
	return false
}
