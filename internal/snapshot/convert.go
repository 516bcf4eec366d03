package snapshot

import (
	"cmp"
	"reflect"
	"slices"
	"sort"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func toWire(f *topology.Facts) facts {
	wire := convert[facts](f)
	for ref, spec := range f.Launches {
		wire.LaunchList = append(wire.LaunchList, launch{convert[launchRef](&ref), convert[launchSpec](&spec)})
	}
	slices.SortFunc(wire.LaunchList, func(a, b launch) int {
		return cmp.Or(cmp.Compare(a.Ref.TemplateID, b.Ref.TemplateID), cmp.Compare(a.Ref.TemplateName, b.Ref.TemplateName),
			cmp.Compare(a.Ref.Version, b.Ref.Version), cmp.Compare(a.Ref.Configuration, b.Ref.Configuration))
	})
	return wire
}

func fromWire(wire *facts) topology.Facts {
	f := convert[topology.Facts](wire)
	f.Launches = map[topology.LaunchRef]topology.LaunchSpec{}
	for _, l := range wire.LaunchList {
		f.Launches[convert[topology.LaunchRef](&l.Ref)] = convert[topology.LaunchSpec](&l.Spec)
	}
	for _, table := range f.RouteTables {
		for i, route := range table.Routes {
			table.Routes[i].Hop = topology.HopOf(route.TargetID, route.PrefixListID)
		}
	}
	return f
}

// putInOrder sorts the lists as a reading of AWS does, so that their order in a file decides nothing.
func putInOrder(f *topology.Facts) {
	sortBy(f.Instances, func(i *topology.Instance) string { return i.ID })
	sortBy(f.Interfaces, func(i *topology.Interface) string { return i.ID })
	sortBy(f.FargateProfiles, func(p *topology.FargateProfile) string { return p.Name })
	sortBy(f.Endpoints, func(e *topology.Endpoint) string { return e.ID })
	sortBy(f.NATGateways, func(g *topology.NATGateway) string { return g.ID })
	sortBy(f.LoadBalancers, (*topology.LoadBalancer).ID)
	sortBy(f.RouteTables, func(t *topology.RouteTable) string { return t.ID })
	sortBy(f.ACLs, func(acl *topology.NetworkACL) string { return acl.ID })
	for _, rules := range f.Rules {
		sortBy(rules, func(r *topology.Rule) string { return r.ID })
	}
	for _, table := range f.RouteTables {
		topology.SortRoutes(table.Routes)
	}
	for _, acl := range f.ACLs {
		topology.SortACLEntries(acl.Entries)
	}
}

func sortBy[T any](items []T, key func(*T) string) {
	sort.Slice(items, func(i, j int) bool { return key(&items[i]) < key(&items[j]) })
}

// convert copies a wire value to its counterpart in topology, or back, pairing the fields of structs by their Go names.
// A field that has no counterpart is left out, which a test would catch.
func convert[To, From any](from *From) (to To) {
	converter{}.copy(reflect.ValueOf(&to).Elem(), reflect.ValueOf(from).Elem())
	return to
}

// converter remembers the paired fields of each pair of struct types.
type converter map[[2]reflect.Type][]fieldPair

type fieldPair struct {
	to, from []int
}

func (c converter) copy(to, from reflect.Value) {
	switch kind := to.Kind(); {
	case from.IsZero():
	case to.Type() == from.Type():
		to.Set(from)
	case to.Type() == reflect.TypeFor[topology.IDs]():
		to.Set(reflect.ValueOf(topology.NewIDs(from.Interface().([]string)...)))
	case kind == reflect.Struct:
		for _, pair := range c.fields(to.Type(), from.Type()) {
			c.copy(to.FieldByIndex(pair.to), from.FieldByIndex(pair.from))
		}
	case kind == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		c.copy(to.Elem(), from.Elem())
	case from.Type().ConvertibleTo(to.Type()):
		to.Set(from.Convert(to.Type()))
	case kind == reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			c.copy(to.Index(i), from.Index(i))
		}
	default:
		to.Set(reflect.MakeMapWithSize(to.Type(), from.Len()))
		for key, value := range from.Seq2() {
			item := reflect.New(to.Type().Elem()).Elem()
			c.copy(item, value)
			to.SetMapIndex(key.Convert(to.Type().Key()), item)
		}
	}
}

func (c converter) fields(to, from reflect.Type) []fieldPair {
	types := [2]reflect.Type{to, from}
	if c[types] == nil {
		for _, field := range reflect.VisibleFields(to) {
			if other, found := from.FieldByName(field.Name); found && !field.Anonymous {
				c[types] = append(c[types], fieldPair{field.Index, other.Index})
			}
		}
	}
	return c[types]
}
