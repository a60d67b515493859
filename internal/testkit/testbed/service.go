//go:build unix

package testbed

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// ServiceConfig describes one `jetlink serve`.
type ServiceConfig struct {
	Name string
	// Region is the value of --region, or empty.
	Region string
	// Roles is the value of --roles, and User the user in nats.conf.
	Roles, User string
	Budget      time.Duration
	// Listen is a port of the cluster's own if it is empty.
	Listen   string
	Postgres string
	// S3 is the address of the history's server, if it has one. The service reaches it
	// through a proxy, with the credentials in Env.
	S3        string
	Args, Env []string
}

// Service is a Jetlink process.
type Service struct {
	Process
	Region string
	Budget time.Duration
	// Proxies leads to each node, in a proxied cluster.
	Proxies map[*Node]*Proxy
	// S3 leads to the history's server, or is nil.
	S3 *Proxy
}

// Add starts a service, and does not wait for it to be ready.
func (c *Cluster) Add(cfg ServiceConfig) (*Service, error) {
	if cfg.Listen == "" {
		cfg.Listen = c.ports.Take()
	}
	s := &Service{Process: c.newProcess(cfg.Name, c.cfg.Jetlink, cfg.Listen, "/-/ready"), Region: cfg.Region, Budget: cfg.Budget, Proxies: map[*Node]*Proxy{}}
	if err := c.equip(&s.Process); err != nil {
		return nil, err
	}
	urls := c.URLs(cfg.User)
	if c.cfg.Proxied {
		for _, n := range c.Nodes {
			p, err := c.newProxy(n.clientAddr)
			if err != nil {
				return nil, err
			}
			urls, s.Proxies[n] = strings.Replace(urls, n.clientAddr, p.Addr(), 1), p
		}
	}
	s.args = append([]string{"serve", "--roles", cfg.Roles, "--listen", cfg.Listen, "--data", s.Data, "--takedown-budget", cfg.Budget.String()}, cfg.Args...)
	s.env = append(append(s.env, c.settings[cfg.User]...), "JETLINK_NATS="+urls)
	if cfg.Region != "" {
		s.env = append(s.env, "JETLINK_REGION="+cfg.Region)
	}
	if cfg.Postgres != "" {
		s.env = append(s.env, "JETLINK_POSTGRES="+cfg.Postgres)
	}
	if s.env = append(s.env, cfg.Env...); cfg.S3 != "" {
		var err error
		if s.S3, err = c.newProxy(cfg.S3); err != nil {
			return nil, err
		}
		s.env = append(s.env, "AWS_ENDPOINT_URL_S3=http://"+s.S3.Addr())
	}
	c.Services = append(c.Services, s)
	return s, s.Start()
}

// SetProxies sets the condition of the proxies to every node.
func (s *Service) SetProxies(c Condition) {
	for _, p := range s.Proxies {
		p.Set(c)
	}
}

// AllProxies returns those to the nodes, and that to S3.
func (s *Service) AllProxies() []*Proxy {
	all := slices.Collect(maps.Values(s.Proxies))
	if s.S3 != nil {
		all = append(all, s.S3)
	}
	return all
}
