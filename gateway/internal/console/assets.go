package console

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"net/http"
	"path"
)

const assetsPath = home + "/static/"

//go:embed static
var assetFiles embed.FS

type asset struct {
	contentType, version string
	body                 []byte
}

// assets serves the style sheet and the script, by name.
type assets map[string]asset

func loadAssets() (assets, error) {
	all := assets{}
	// The types are spelled out because Windows takes them from its registry.
	for name, contentType := range map[string]string{"console.css": "text/css", "console.js": "text/javascript"} {
		body, err := assetFiles.ReadFile("static/" + name)
		if err != nil {
			return nil, err
		}
		digest := sha256.Sum256(body)
		all[name] = asset{contentType + "; charset=utf-8", hex.EncodeToString(digest[:6]), body}
	}
	return all, nil
}

func (a assets) address(name string) string { return assetsPath + name + "?v=" + a[name].version }

func (a assets) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	file, ok := a[path.Base(r.URL.Path)]
	if !ok {
		http.NotFound(w, r)
		return
	}
	// During a rolling upgrade, another release's page may ask.
	if r.URL.Query().Get("v") == file.version {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	w.Header().Set("Content-Type", file.contentType)
	_, _ = w.Write(file.body) // It fails only when the client has left.
}
