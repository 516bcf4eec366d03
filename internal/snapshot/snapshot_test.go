package snapshot

import (
	"bytes"
	"encoding"
	"encoding/json"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

var record = flag.Bool("record", false, "save the list of the current version's fields")

var alike = cmp.Options{cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{})}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill gives every field at every depth a value of its own that is not zero.
func fill(v reflect.Value, count *int) {
	*count++
	switch v.Interface().(type) {
	case netip.Addr:
		v.Set(reflect.ValueOf(netip.AddrFrom4([4]byte{10, 0, byte(*count >> 8), byte(*count)})))
	case netip.Prefix:
		v.Set(reflect.ValueOf(netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(*count >> 8), byte(*count), 0}), 24)))
	case topology.Role:
		v.SetString(string(topology.RoleBranch))
	case topology.Part:
		v.SetString(string(topology.PartACLs))
	case topology.Direction:
		v.SetString(string(topology.Egress))
	case topology.Hop:
		v.SetString(string(topology.HopAppliance))
	}
	switch kind := v.Kind(); {
	case !v.IsZero():
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, count)
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), count)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), count)
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, count)
		fill(value, count)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString(fmt.Sprint("text", *count))
	default:
		v.Set(reflect.ValueOf(*count).Convert(v.Type()))
	}
}

func TestEveryFactHasAPlaceInTheFormat(t *testing.T) {
	var want topology.Facts
	fill(reflect.ValueOf(&want).Elem(), new(0))
	want.Read = slices.DeleteFunc(topology.AWSParts(), func(part topology.Part) bool { return part == topology.PartACLs })
	var file bytes.Buffer
	must(t, Write(&file, Snapshot{Survey: &topology.Survey{Facts: want}}))
	got, err := Read(&file)
	must(t, err)
	if diff := cmp.Diff(want, got.Survey.Facts, alike); diff != "" {
		t.Errorf("these facts are lost; add them to the wire types:\n%s", diff)
	}
}

func TestEveryRoleAndPartHasAName(t *testing.T) {
	files, err := filepath.Glob("../topology/*.go")
	must(t, err)
	found := 0
	for _, name := range files {
		source, err := os.ReadFile(name)
		must(t, err)
		for _, constant := range regexp.MustCompile(`\b(Role|Part) += "(.+)"`).FindAllStringSubmatch(string(source), -1) {
			found++
			value := map[string]encoding.TextMarshaler{"Role": role(constant[2]), "Part": part(constant[2])}[constant[1]]
			if _, err := value.MarshalText(); err != nil {
				t.Error(err)
			}
		}
	}
	if want := len(roleCodes) + len(partCodes); found != want {
		t.Errorf("topology declares %d roles and parts, and the format names %d", found, want)
	}
}

// layout lists every field that a value of the type has in JSON.
func layout(name string, t reflect.Type) []string {
	switch kind := t.Kind(); {
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return []string{name + " text"}
	case kind == reflect.Slice || kind == reflect.Map || kind == reflect.Pointer:
		return layout(name+map[reflect.Kind]string{reflect.Slice: "[]", reflect.Map: "{}"}[kind], t.Elem())
	case kind != reflect.Struct:
		return []string{name + " " + kind.String()}
	}
	var fields []string
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields = append(fields, layout(name+"."+key, field.Type)...)
	}
	slices.Sort(fields)
	return fields
}

func TestTheFormatChangesOnlyWithItsVersion(t *testing.T) {
	name, fields := fmt.Sprintf("testdata/v%d.fields", Version), strings.Join(layout("survey", reflect.TypeFor[facts]()), "\n")+"\n"
	if *record {
		must(t, os.WriteFile(name, []byte(fields), 0o644))
	}
	saved, err := os.ReadFile(name)
	must(t, err)
	if diff := cmp.Diff(string(saved), fields); diff != "" {
		t.Errorf("the format has changed; if this version is released, raise Version and upgrade older files in Read; then run with -record:\n%s", diff)
	}
}

// formatOne is a file of format 1 with only pools, whose interfaces are in no other list.
const formatOne = `{"format":"ekssg-snapshot","version":1,"survey":{"Cluster":{"Name":"shop","PrimaryID":"sg-p"},"Gaps":null,"Pools":[%s]}}`

func TestThePoolsOfFormatOneAreDerivedAgain(t *testing.T) {
	node := func(id, has, rest string) string {
		return fmt.Sprintf(`{"ID":"i-%s","Interface":{"ID":"eni-%[1]s","InstanceID":"i-%[1]s","Primary":true,"GroupIDs":[%q]}%s}`, id, has, rest)
	}
	for _, pool := range []string{
		`{"Kind":"managed","Name":"a","Launches":[["sg-p","sg-ssh"]],"PrimaryReason":"no_launch_template","SubnetIDs":["subnet-1"],"Busy":true}`,
		`{"Kind":"managed","Name":"a","Launches":[["sg-p"]],"PrimaryReason":"template_names_no_groups"}`,
		`{"Kind":"managed","Name":"a","Launches":[["sg-n","sg-p"]],"PrimaryReason":"named_in_template","SecondaryLaunches":[["sg-x"]]}`,
		`{"Kind":"managed","Name":"a","Launches":[["sg-p"]]}`,
		`{"Kind":"managed","Name":"unreadable","Nodes":[` + node("1", "sg-n", "") + `]}`,
		`{"Kind":"self_managed","Name":"a","Launches":[["sg-a"],["sg-b"]],"Busy":true,"Nodes":[` + node("1", "sg-a", `,"Expected":["sg-a"]`) + "," +
			node("2", "sg-a", `,"Expected":["sg-b"],"Extra":["sg-a"],"Missing":["sg-b"]`) + "," + node("3", "sg-c", "") + `]}`,
		`{"Kind":"self_managed","Name":"a","Launches":[["sg-d"]],"Nodes":[` + node("1", "sg-d", `,"Expected":["sg-d"],"DefaultOnly":true`) + `]}`,
		`{"Kind":"karpenter","Name":"a","Nodes":[` + node("1", "sg-n", "") + `],"Secondary":[{"ID":"eni-2","InstanceID":"i-1","Role":"VPC CNI"}]}`,
		`{"Kind":"auto_mode","Name":"a","Nodes":[` + node("1", "sg-p", "") + `]}`,
		`{"Kind":"standalone","Name":"instances","Nodes":[` + node("1", "sg-p", "") + `]}`,
		`{"Kind":"fargate","Name":"a","Launches":[["sg-p"]],"PrimaryReason":"fargate_default","SubnetIDs":["subnet-1"],` +
			`"Nodes":[{"ID":"eni-1","Interface":{"ID":"eni-1","SubnetID":"subnet-1","Role":"Fargate or unknown","GroupIDs":["sg-p"]}}]}`,
	} {
		var want topology.Pool
		must(t, json.Unmarshal([]byte(pool), &want))
		got, err := Read(strings.NewReader(fmt.Sprintf(formatOne, pool)))
		must(t, err)
		if diff := cmp.Diff([]topology.Pool{want}, got.Survey.Pools, alike); diff != "" {
			t.Errorf("%s\n%s", pool, diff)
		}
	}
}
