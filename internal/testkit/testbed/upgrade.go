//go:build unix

package testbed

import "path/filepath"

// UseJetlink has commands, and every service from its next start, run another binary.
func (c *Cluster) UseJetlink(binary string) {
	c.cfg.Jetlink = binary
	for _, s := range c.Services {
		s.binary = binary
	}
}

// UseWrittenConf has every node, from its next start, read the nats.conf that was written
// for the cluster, in place of Config.Conf.
func (c *Cluster) UseWrittenConf() {
	for _, n := range c.Nodes {
		n.args[1] = filepath.Join(c.cfg.Dir, "config", "nats.conf")
	}
}
