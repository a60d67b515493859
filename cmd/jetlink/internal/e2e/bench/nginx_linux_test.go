package bench_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jetlink/jetlink/internal/testkit/natstest"
)

// nginx is the baseline: one worker, no access log, and a static map.
type nginx struct {
	url     string
	process process
	// holds is false for a link that the map, which ignores case, takes for another.
	holds func(int) bool
}

// startNginx adds some directives to its one server.
func startNginx(b *testing.B, s seed, directives ...string) nginx {
	var entries strings.Builder
	first := map[string]int{}
	for i := range s.count {
		if _, taken := first[strings.ToLower(s.path(i))]; !taken {
			first[strings.ToLower(s.path(i))] = i
			fmt.Fprintf(&entries, "%s %q;\n", s.path(i), destination(i))
		}
	}
	n := nginx{holds: func(i int) bool { return first[strings.ToLower(s.path(i))] == i }}
	n.url, n.process = launchNginx(b, serverCore,
		"map_hash_max_size 1048576; map_hash_bucket_size 256; map $uri $destination { "+entries.String()+" }",
		strings.Join(directives, " ")+" if ($destination) { return 302 $destination; } return 404;")
	s.check(b, n.url, n.holds)
	return n
}

// launchNginx takes the directives of the http block and of its one server.
func launchNginx(b *testing.B, cores, http, server string) (url string, p process) {
	dir, address := b.TempDir(), fmt.Sprintf("127.0.0.1:%d", natstest.FreePort(b))
	conf := filepath.Join(dir, "nginx.conf")
	must(b, os.WriteFile(conf, fmt.Appendf(nil, `daemon off; master_process off; pid nginx.pid;
		events { worker_connections 4096; }
		http {
			access_log off; keepalive_requests 1000000000;
			client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
			%s
			server { listen %s; %s }
		}`, http, address, server), 0o600))
	p = launch(b, cores, "nginx", "-p", dir, "-e", "stderr", "-c", conf)
	natstest.Eventually(b, "nginx has started", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address, p
}

func (n nginx) follow(b *testing.B, paths string) func() sample {
	n.process.pause()
	return func() sample {
		n.process.resume()
		defer n.process.pause()
		return followLoad(n.url, paths).measure(b, n.process)
	}
}
