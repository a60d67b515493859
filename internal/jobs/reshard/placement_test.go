package reshard_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetlink/jetlink/internal/platform/natsd"
	"github.com/jetlink/jetlink/internal/testkit/natstest"
	"github.com/jetlink/jetlink/internal/testkit/sealtest"
	"github.com/jetlink/jetlink/internal/testkit/storetest"
	"github.com/jetlink/jetlink/streams"
)

// reshardOn moves a store of three replicas to more shards, and returns the nodes of each.
func reshardOn(t *testing.T, node *natstest.Server, shards int) [][]string {
	r := newHarness(t, storetest.Config{Server: node, Layout: streams.Layout{Replicas: 3}})
	sealtest.Reshard(t, r.Store, shards)
	r.editAll(r.Fixture)

	members := map[string][]string{}
	natstest.Eventually(t, "every stream has a leader", func() bool {
		placements, err := r.Store.Placements(t.Context())
		for _, info := range placements {
			names := []string{info.Cluster.Leader}
			for _, peer := range info.Cluster.Replicas {
				names = append(names, peer.Name)
			}
			members[info.Config.Name] = names
		}
		return err == nil
	})
	nodesOf := make([][]string, shards)
	for shard := range nodesOf {
		nodesOf[shard] = members[fmt.Sprint("JETLINK_LOG_", shard)]
	}
	return nodesOf
}

// NATS passes over a node that is behind just then, so a few shards would not show it reliably.
func TestNewShardsSpreadOverFiveNodes(t *testing.T) {
	t.Parallel()
	nodes := natstest.NewClusterOf(t, 5, func(int, *server.Options) {})
	held := map[string][]int{}
	for shard, names := range reshardOn(t, nodes[0], 16) {
		for _, name := range names {
			held[name] = append(held[name], shard)
		}
	}
	if len(held) != len(nodes) {
		t.Errorf("only the nodes %v hold shards: %v", slices.Sorted(maps.Keys(held)), held)
	}
}

// Within a region NATS draws the node at random, so one of them may get no shard.
func TestNewShardsHaveAReplicaInEachRegion(t *testing.T) {
	t.Parallel()
	regionOf := map[string]string{}
	nodes := natstest.NewClusterOf(t, 5, func(node int, options *server.Options) {
		regionOf[options.ServerName] = []string{"eu", "eu", "us", "us", "ap"}[node]
		options.Tags.Add(natsd.RegionTag + regionOf[options.ServerName])
		options.JetStreamUniqueTag = natsd.RegionTag
	})
	for shard, names := range reshardOn(t, nodes[0], 5) {
		var regions []string
		for _, name := range names {
			regions = append(regions, regionOf[name])
		}
		if slices.Sort(regions); !slices.Equal(regions, []string{"ap", "eu", "us"}) {
			t.Errorf("shard %d is in the regions %v", shard, regions)
		}
	}
}
