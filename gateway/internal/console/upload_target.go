package console

import (
	"context"
	"net/http"

	"github.com/jetlink/jetlink/internal/importer"
	"github.com/jetlink/jetlink/internal/link"
	"github.com/jetlink/jetlink/internal/rest"
	"github.com/jetlink/jetlink/streams/event"
)

// importTarget is the API as the importer reaches it.
type importTarget struct {
	api apiClient
	me  rest.Me
}

func (t importTarget) Describe(context.Context) (importer.Site, error) {
	return importer.Site{BaseURL: t.me.BaseURL, Domains: t.me.Domains, Admin: t.me.Can("admin"), CanRead: t.me.Can("read")}, nil
}

func (t importTarget) Send(ctx context.Context, items []importer.Item) ([]importer.Reply, error) {
	req := request{method: http.MethodPost, path: "/api/v1/urls/batch", body: rest.Batch[importer.Item]{Links: items}}
	if t.me.Can("admin") {
		req.path = "/api/v1/imports"
	}
	answer, err := call[rest.Results](ctx, t.api, req)
	if err != nil {
		return nil, err
	}
	replies := make([]importer.Reply, len(answer.Results))
	for i, result := range answer.Results {
		replies[i] = importer.Reply{Link: result.Link, Replayed: result.Replayed}
		if result.Problem != nil {
			replies[i].Problem = result.Problem.Err()
		}
	}
	return replies, nil
}

func (t importTarget) Lookup(ctx context.Context, ref link.Ref) (event.Link, error) {
	return call[event.Link](ctx, t.api, linkRequest(string(ref.Key), ref.Domain, ""))
}
