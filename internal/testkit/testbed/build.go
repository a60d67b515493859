//go:build unix

package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Root returns the repository's folder, which must hold the working directory.
func Root(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("find Jetlink's source; run this from inside it: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}

// BuildNATS builds the nats-server of the version in go.mod.
func BuildNATS(ctx context.Context, root, output string) error {
	return Build(ctx, root, output, "github.com/nats-io/nats-server/v2")
}

// Mutation replaces a piece of the source for one build, and changes no file.
type Mutation struct {
	// File is relative to the repository. Old must occur in it exactly once.
	File, Old, New string
}

// Apply returns the mutated file.
func (m Mutation) Apply(root string) ([]byte, error) {
	source, err := os.ReadFile(filepath.Join(root, m.File))
	if err != nil {
		return nil, err
	}
	if n := strings.Count(string(source), m.Old); n != 1 {
		return nil, fmt.Errorf("%s holds %q %d times, and a mutation needs it once", m.File, m.Old, n)
	}
	return []byte(strings.Replace(string(source), m.Old, m.New, 1)), nil
}

// SkewedClocks is the mutation that Config.Clocks needs of Jetlink.
func SkewedClocks() Mutation {
	return Mutation{
		File: "cmd/jetlink/main.go", Old: "\npackage main\n",
		New: "\npackage main\n\nimport _ \"github.com/jetlink/jetlink/internal/testkit/testbed/clock/skewed\"\n",
	}
}

// BuildSkewedNATS builds the nats-server that Config.Clocks needs.
func BuildSkewedNATS(ctx context.Context, root, output string) error {
	return Build(ctx, root, output, "./internal/testkit/testbed/clock/natsserver")
}

// BuildMutant builds the binary with mutations of different files, which it leaves beside it.
func BuildMutant(ctx context.Context, root, output string, mutations ...Mutation) error {
	replace := map[string]string{}
	for i, m := range mutations {
		source, err := m.Apply(root)
		if err != nil {
			return err
		}
		path := fmt.Sprintf("%s.source-%d", output, i)
		if err := os.WriteFile(path, source, 0o600); err != nil {
			return err
		}
		replace[filepath.Join(root, m.File)] = path
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return err
	}
	if err := os.WriteFile(output+".overlay", overlay, 0o600); err != nil {
		return err
	}
	return Build(ctx, root, output, "-overlay", output+".overlay", "./cmd/jetlink")
}

// Build runs go build in the repository.
func Build(ctx context.Context, root, output string, args ...string) error {
	// Linking takes much less time without debug information.
	cmd := exec.CommandContext(ctx, "go", append([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", output}, args...)...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", filepath.Base(output), err, out)
	}
	return nil
}
