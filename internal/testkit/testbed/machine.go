//go:build unix

package testbed

import (
	"errors"
	"path/filepath"

	"github.com/jetlink/jetlink/internal/testkit/testbed/clock"
	"github.com/jetlink/jetlink/internal/testkit/testbed/disk"
)

// equip gives a process a disk and clocks of its own, if the cluster's processes have them.
func (c *Cluster) equip(p *Process) (err error) {
	if c.cfg.Clocks {
		path := filepath.Join(c.cfg.Dir, p.Name+".clock")
		if p.Clock, err = clock.Open(path); err != nil {
			return err
		}
		p.env = append(p.env, clock.Variable+"="+path)
	}
	if c.cfg.Disks {
		if p.Disk, err = disk.New(p.Data); err != nil {
			return err
		}
		c.disks, p.Data = append(c.disks, p.Disk), filepath.Join(p.Disk.Dir, "data")
	}
	return nil
}

// CutPower kills the process, and drops what it has not synced. It needs Config.Disks.
func (p *Process) CutPower() error {
	p.Kill()
	return p.Disk.CutPower()
}

// Unmount ends the use of the processes' disks, once the cluster is closed.
func (c *Cluster) Unmount() error {
	var faults []error
	for _, d := range c.disks {
		faults = append(faults, d.Close())
	}
	return errors.Join(faults...)
}
