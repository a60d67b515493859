package cli

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jetlink/jetlink/cmd/jetlink/internal/client"
	"github.com/jetlink/jetlink/internal/link"
)

// onLink completes a command whose one argument is a link: a short URL, a path or
// a key. It adds the flags of remote, and --domain.
func (a *app) onLink(cmd *cobra.Command, run func(ctx context.Context, c *client.Client, ref link.Ref) error) *cobra.Command {
	domain := cmd.Flags().String("domain", "", "the short domain's `HOST`, if LINK is a path or key on another than the default")
	cmd.Args, cmd.ValidArgsFunction = exactly("LINK"), cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := parseLink(args[0])
		if err != nil {
			return err
		}
		c, err := a.connect()
		if err != nil {
			return err
		}
		if ref.Domain == "" {
			ref.Domain = *domain
		} else if ref.Domain, err = shortDomain(cmd.Context(), c, ref.Domain); err != nil {
			return err
		}
		return run(cmd.Context(), c, ref)
	}
	return a.remote(cmd)
}

// parseLink reads a short URL, a key or a path. Only a URL has a domain, and only
// a URL is percent-encoded.
func parseLink(arg string) (link.Ref, error) {
	if key, ok := link.ParseKey(arg); ok {
		return link.Ref{Key: key}, nil
	}
	var host string
	path := arg
	if scheme, _, _ := strings.Cut(strings.ToLower(arg), "://"); scheme != strings.ToLower(arg) && (scheme == "http" || scheme == "https") {
		u, err := url.Parse(strings.TrimSpace(arg))
		if err == nil {
			host, err = link.ParseHost("host", u.Host)
		}
		if err != nil {
			return link.Ref{}, usagef("%q is not a short URL", arg)
		}
		path = u.Path
	}
	key, ok := link.KeyOfPath(path)
	if !ok {
		return link.Ref{}, usagef("%q names no link; give a short URL, a path such as /Ab91xK2, or a key such as a:autumn-launch", arg)
	}
	return link.Ref{Domain: host, Key: key}, nil
}

// shortDomain says which domain a URL's host stands for. The service redirects on
// any host, but a stranger's short URL must not be taken for a link of ours with
// the same path. So only its own address counts as the default domain too.
func shortDomain(ctx context.Context, c *client.Client, host string) (string, error) {
	server, err := url.Parse(c.Server())
	if err != nil {
		return "", fmt.Errorf("read the server's address: %w", err)
	}
	if serverHost, _ := link.ParseHost("host", server.Host); host != serverHost && !thisMachine(strings.Trim(host, "[]")) {
		return host, nil
	}
	me, err := c.Me(ctx)
	if err != nil || !slices.Contains(me.Domains, host) {
		return "", err
	}
	return host, nil
}
