// Package kubeapi reads a Kubernetes API server. It sends only GET requests, for the kinds that package kubernetes
// names, and needs nothing but the standard library, so that it adds little to the provider.
package kubeapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	// answerTimeout is short because an API server that cannot be reached may be the very outage under study.
	answerTimeout = 5 * time.Second
	// pageTimeout and totalTimeout bound a server that answers, but slowly.
	pageTimeout  = 10 * time.Second
	totalTimeout = time.Minute
	maxPageSize  = 128 << 20
	// attempts and retryPause are for a server that says it is busy.
	attempts   = 3
	retryPause = 500 * time.Millisecond
)

// Server says where an API server is and how to log in to it.
type Server struct {
	URL *url.URL
	TLS *tls.Config
	// Header carries the credentials.
	Header http.Header
	// Proxy is nil to use that of the environment.
	Proxy *url.URL
}

// NewServer checks an address, and trusts the certificate authorities in the PEM text or, with none, the system's.
func NewServer(address string, authorities []byte) (Server, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return Server{}, errors.New("the server's address is not a URL such as https://example.com")
	}
	server := Server{URL: parsed, TLS: &tls.Config{MinVersion: tls.VersionTLS12}, Header: http.Header{}}
	if len(authorities) > 0 {
		if server.TLS.RootCAs = x509.NewCertPool(); !server.TLS.RootCAs.AppendCertsFromPEM(authorities) {
			return Server{}, errors.New("the certificate authority is not a certificate in PEM")
		}
	}
	return server, nil
}

// SetToken logs in with a bearer token.
func (s Server) SetToken(token string) {
	s.Header.Set("Authorization", "Bearer "+token)
}

type client struct {
	Server
	// transport is used without an http.Client, which would follow redirects to other hosts.
	transport *http.Transport
}

func newClient(server Server) *client {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: server.TLS.Clone(), ForceAttemptHTTP2: true,
		DialContext: (&net.Dialer{Timeout: answerTimeout}).DialContext, TLSHandshakeTimeout: answerTimeout, ResponseHeaderTimeout: answerTimeout,
	}
	if server.Proxy != nil {
		transport.Proxy = http.ProxyURL(server.Proxy)
	}
	return &client{server, transport}
}

// statusError is an answer other than 200. Its body is never read, since a proxy's may repeat the credentials.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("it answered %d %s", int(e), http.StatusText(int(e)))
}

var errNotKubernetes = errors.New("its answer is not that of a Kubernetes API server")

// get decodes one answer.
func (c *client) get(ctx context.Context, path string, query url.Values, into any) error {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	target := c.URL.JoinPath(path)
	target.RawQuery = query.Encode()
	for attempt := 1; ; attempt++ {
		err := c.getOnce(ctx, target, into)
		if busy := errors.Is(err, statusError(http.StatusTooManyRequests)) || errors.Is(err, statusError(http.StatusServiceUnavailable)); !busy || attempt == attempts {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Duration(attempt) * retryPause):
		}
	}
}

func (c *client) getOnce(ctx context.Context, target *url.URL, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return err
	}
	request.Header = c.Header.Clone()
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "ekssg")
	answer, err := c.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return statusError(answer.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(answer.Body, maxPageSize+1))
	switch {
	case err != nil:
		return err
	case len(body) > maxPageSize:
		return fmt.Errorf("one page of its answer has more than %d MiB", maxPageSize>>20)
	case json.Unmarshal(body, into) != nil:
		return errNotKubernetes
	}
	return nil
}
