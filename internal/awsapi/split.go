package awsapi

import (
	"context"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// maxShards bounds the calls that splitting adds: each shard ends in a page that is not full.
const maxShards = 16

// Split says how to read a VPC-wide listing that proves large. EC2 takes about a second over a full page and hands
// out pages one after another, so such a listing is started again as several, by subnet. The zero value never splits.
type Split struct {
	// After is how many items must have come, with more to follow, for the listing to count as large.
	After int
	// Subnets returns the VPC's subnets. It is called only for a large listing, which goes on unsplit if it fails.
	Subnets func(context.Context) (map[string]topology.Subnet, error)
	// Progress, when set, hears how many items of a split listing have come.
	Progress func(count int)
}

// splitListing is a listing of things that are each in one subnet.
type splitListing[T any] struct {
	Split
	fetch   page[T]
	filters []ec2types.Filter
	// idOf and subnetOf return two fields of an item.
	idOf, subnetOf func(*T) string
}

func (l splitListing[T]) read(ctx context.Context) ([]T, error) {
	var shards [][]string
	seen, count, asked := map[string]bool{}, 0, l.Subnets == nil
	items, err := paged(func(token *string) ([]T, *string, error) {
		items, next, err := l.fetch(ctx, l.filters, token)
		if err != nil || asked {
			return items, next, err
		}
		for i := range items {
			seen[l.subnetOf(&items[i])] = true
		}
		if count += len(items); count >= l.After && aws.ToString(next) != "" {
			if shards, asked = l.shards(ctx, topology.Keys(seen)), true; shards != nil {
				return nil, nil, nil
			}
		}
		return items, next, nil
	})
	if shards == nil {
		return items, err
	}
	return l.readShards(ctx, shards)
}

// shards deals out the VPC's subnets, or returns nil when splitting would not help or could miss something.
func (l splitListing[T]) shards(ctx context.Context, seen topology.IDs) [][]string {
	subnets, err := l.Subnets(ctx)
	ids := topology.Keys(subnets)
	// A participant in a shared VPC can have things in a subnet that is no longer shared, and so not listed.
	if err != nil || len(ids) < 2 || len(ids) > maxShards*filterValues || len(seen.Without(ids)) > 0 {
		return nil
	}
	// Those known to be in use come first, so that each gets a shard of its own.
	shards := make([][]string, min(len(ids), maxShards))
	for i, id := range slices.Concat(seen, ids.Without(seen)) {
		shards[i%len(shards)] = append(shards[i%len(shards)], id)
	}
	return shards
}

func (l splitListing[T]) readShards(ctx context.Context, shards [][]string) ([]T, error) {
	var (
		mu    sync.Mutex
		pages [][]T
		count int
	)
	group, ctx := errgroup.WithContext(ctx)
	for _, subnets := range shards {
		filters := append(slices.Clone(l.filters), BySubnet(subnets...).literal())
		group.Go(func() error {
			return eachPage(func(token *string) (*string, error) {
				items, next, err := l.fetch(ctx, filters, token)
				mu.Lock()
				defer mu.Unlock()
				if pages, count = append(pages, items), count+len(items); l.Progress != nil && len(items) > 0 {
					l.Progress(count)
				}
				return next, err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return l.join(pages, count), nil
}

// join copies the pages' items into one list, in order of ID. The items are large, so it sorts pointers to them.
func (l splitListing[T]) join(pages [][]T, count int) []T {
	type entry struct {
		id   string
		item *T
	}
	entries := make([]entry, 0, count)
	for _, items := range pages {
		for i := range items {
			entries = append(entries, entry{l.idOf(&items[i]), &items[i]})
		}
	}
	return lists.Map(inOrder(entries, func(e entry) string { return e.id }), func(e entry) T { return *e.item })
}

// interner makes the items of one listing share their equal strings and lists. A large cluster has a few subnets and
// a few sets of groups, which would otherwise be held once for each interface.
type interner struct {
	mu    sync.Mutex
	texts map[string]string
	lists map[string]topology.IDs
}

func newInterner() *interner {
	return &interner{texts: map[string]string{}, lists: map[string]topology.IDs{}}
}

func (in *interner) share(texts []*string, lists ...*topology.IDs) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, text := range texts {
		*text = firstSeen(in.texts, *text, *text)
	}
	for _, ids := range lists {
		*ids = firstSeen(in.lists, ids.String(), slices.Clip(*ids))
	}
}

func firstSeen[T any](seen map[string]T, key string, value T) T {
	if first, ok := seen[key]; ok {
		return first
	}
	seen[key] = value
	return value
}
