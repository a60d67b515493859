//go:build unix

package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/jetlink/jetlink/internal/testkit/childtest"
	"github.com/jetlink/jetlink/internal/testkit/testbed/disk"
)

// Nodes is the number of NATS nodes, and of replicas of each stream.
const Nodes = 3

// Config describes a cluster.
type Config struct {
	// Dir holds every process's data and log.
	Dir string
	// NATS and Jetlink are the binaries.
	NATS, Jetlink string
	// SettingsWriter is the binary that runs `init --write-config`, if Jetlink is too old to.
	SettingsWriter string
	// Conf is a file to use in place of the nats.conf that it writes.
	Conf   string
	Shards int
	// Proxied sends all NATS traffic through proxies, which partitions need.
	Proxied bool
	// MaxStore is each node's max_file_store, if not the one that was written.
	MaxStore string
	// Empty leaves out `jetlink init`, as a restore needs.
	Empty bool
	// Regions has that of each node, if they have any.
	Regions []string
	// Embedded starts no node, so that a service keeps its own store.
	Embedded bool
	// Disks gives every process a disk whose power can be cut. The caller unmounts them.
	Disks bool
	// Clocks gives every process clocks of its own. The binaries must have been built for that.
	Clocks bool
}

// Cluster is a running installation.
type Cluster struct {
	Nodes    []*Node
	Services []*Service
	AdminKey string

	cfg     Config
	ports   *Ports
	proxies []*Proxy
	disks   []*disk.Disk
	// settings has each file that was written, by its node or user.
	settings map[string]Settings
}

// Node is one nats-server.
type Node struct {
	Process
	Region                string
	clientAddr, routeAddr string
	// routes are the proxies on which this node and any other talk.
	routes []*Proxy
}

// Start has Jetlink write the settings, starts the NATS nodes and runs `jetlink init`. The caller closes the cluster.
func Start(ctx context.Context, cfg Config) (*Cluster, error) {
	ports, err := ReservePorts()
	if err != nil {
		return nil, err
	}
	c := &Cluster{cfg: cfg, ports: ports, settings: map[string]Settings{}}
	if cfg.Embedded {
		return c, nil
	}
	if err := c.start(ctx); err != nil {
		c.Close()
		return nil, errors.Join(err, c.Unmount())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	for i := range Nodes {
		c.Nodes = append(c.Nodes, &Node{
			Process:    c.newProcess("nats-"+strconv.Itoa(i+1), c.cfg.NATS, c.ports.Take(), "/healthz"),
			clientAddr: c.ports.Take(), routeAddr: c.ports.Take(),
		})
	}
	if err := c.writeSettings(ctx); err != nil {
		return err
	}
	for _, n := range c.Nodes {
		if err := c.configure(n); err != nil {
			return err
		}
		if err := n.Start(); err != nil {
			return err
		}
	}
	for _, n := range c.Nodes {
		if err := n.AwaitReady(ctx); err != nil {
			return err
		}
	}
	if c.cfg.Empty {
		return nil
	}
	// On a busy machine it can time out, and it is safe to repeat.
	return Await(ctx, func() error {
		return c.Run(ctx, "admin", "init", "--shards", strconv.Itoa(cmp.Or(c.cfg.Shards, 1)))
	})
}

func (c *Cluster) newProcess(name, binary, httpAddr, readyPath string) Process {
	return Process{
		Name: name, HTTP: "http://" + httpAddr, Data: filepath.Join(c.cfg.Dir, name), Log: filepath.Join(c.cfg.Dir, name+".log"),
		binary: binary, readyPath: readyPath, env: childtest.Environment(),
	}
}

// configure changes only where a node keeps its files, and the ports that must lie in the cluster's block.
func (c *Cluster) configure(n *Node) error {
	if err := c.equip(&n.Process); err != nil {
		return err
	}
	settings := c.settings[n.Name]
	routes := settings.Get("NATS_ROUTES")
	for _, peer := range c.Nodes {
		addr := peer.routeAddr
		if c.cfg.Proxied && peer != n {
			p, err := c.newProxy(addr)
			if err != nil {
				return err
			}
			addr, n.routes, peer.routes = p.Addr(), append(n.routes, p), append(peer.routes, p)
		}
		routes = strings.Replace(routes, strings.Trim(c.settings[peer.Name].Get("NATS_CLUSTER_LISTEN"), `"`), addr, 1)
	}
	n.args = []string{"-c", c.cfg.Conf}
	if c.cfg.Proxied {
		// Nodes tell each other of their peers, and would connect around the proxies.
		// So they tell of a port of the block on which nothing listens.
		n.args = append(n.args, "--cluster_advertise", c.ports.Take())
	}
	n.stopSignal = syscall.SIGINT // It takes SIGTERM for a failure.
	n.env = append(append(n.env, settings...),
		"NATS_CLUSTER_LISTEN="+n.routeAddr, "NATS_MONITOR="+strings.TrimPrefix(n.HTTP, "http://"), "NATS_ROUTES="+routes,
		"NATS_STORE="+strconv.Quote(n.Data), "NATS_MAX_STORE="+cmp.Or(c.cfg.MaxStore, settings.Get("NATS_MAX_STORE")))
	return nil
}

func (c *Cluster) newProxy(target string) (*Proxy, error) {
	p, err := NewProxy(target)
	if err == nil {
		c.proxies = append(c.proxies, p)
	}
	return p, err
}

// URLs returns the nodes' own addresses, with the password of a user in nats.conf.
func (c *Cluster) URLs(user string) string {
	return cmp.Or(c.settings[user].Get("JETLINK_NATS"), c.settings[user].Get("NATS_URL"))
}

// Run runs a Jetlink command that works on the store, as a user in nats.conf.
func (c *Cluster) Run(ctx context.Context, user string, args ...string) error {
	cmd := exec.CommandContext(ctx, c.cfg.Jetlink, args...)
	cmd.Dir, cmd.Env = c.cfg.Dir, append(childtest.Environment(), c.settings[user]...)
	cmd.SysProcAttr = childtest.EndWithParent(syscall.SIGKILL)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("jetlink %s: %w\n%s", args[0], err, out)
	}
	return nil
}

// Processes returns the services and then the nodes.
func (c *Cluster) Processes() []*Process {
	var all []*Process
	for _, s := range c.Services {
		all = append(all, &s.Process)
	}
	for _, n := range c.Nodes {
		all = append(all, &n.Process)
	}
	return all
}

// Crashed returns an error for each process that has ended by itself.
func (c *Cluster) Crashed() error {
	var faults []error
	for _, p := range c.Processes() {
		faults = append(faults, p.Crashed())
	}
	return errors.Join(faults...)
}

// Stop shuts every process down in order.
func (c *Cluster) Stop() error {
	var faults []error
	for _, s := range c.Services {
		faults = append(faults, s.Stop())
	}
	for _, n := range c.Nodes {
		faults = append(faults, n.Stop())
	}
	return errors.Join(faults...)
}

// Close kills whatever still runs. It leaves the files.
func (c *Cluster) Close() {
	for _, p := range c.Processes() {
		p.Kill()
	}
	for _, p := range c.proxies {
		p.Close()
	}
	c.ports.Close()
}

// SetRoutes sets the condition of the proxies between the node and the others.
func (n *Node) SetRoutes(c Condition) {
	for _, p := range n.routes {
		p.Set(c)
	}
}
