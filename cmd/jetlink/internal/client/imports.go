package client

import (
	"context"
	"net/http"

	"github.com/jetlink/jetlink/internal/importer"
	"github.com/jetlink/jetlink/internal/link"
	"github.com/jetlink/jetlink/internal/rest"
	"github.com/jetlink/jetlink/streams/event"
)

// ImportTarget returns the service as the importer reaches it.
func (c *Client) ImportTarget() importer.Target { return importTarget{c} }

type importTarget struct{ client *Client }

func (t importTarget) Describe(ctx context.Context) (importer.Site, error) {
	me, err := t.client.Me(ctx)
	return importer.Site{BaseURL: me.BaseURL, Domains: me.Domains, Admin: me.Can("admin"), CanRead: me.Can("read")}, err
}

// Send leaves retries to the importer, which repeats only what is missing.
func (t importTarget) Send(ctx context.Context, items []importer.Item) ([]importer.Reply, error) {
	request := Request{Method: http.MethodPost, Path: "/api/v1/urls/batch", Body: rest.Batch[importer.Item]{Links: items}}
	if len(items) > 0 && items[0].Draft.Import != nil {
		request.Path = "/api/v1/imports"
	}
	answer, err := fetch[rest.Results](ctx, t.client, request)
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
	return t.client.Link(ctx, ref)
}
