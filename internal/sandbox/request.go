package sandbox

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// requestID is the same in every reply, which keeps error messages reproducible.
const requestID = "00000000-0000-4000-8000-000000000000"

// request is one call in progress.
type request struct {
	Call

	service      string
	name         string // the action without its service
	sessionToken string
	invocation   string // shared by the SDK's attempts at one call
	args         *param
	logged       *Call
	out          *body
	pageDelay    time.Duration // how long the reply is held for the size of its page
}

func decode(h *http.Request) (*request, error) {
	if err := h.ParseForm(); err != nil {
		return nil, fmt.Errorf("reading the request: %w", err)
	}
	r := &request{
		Call:         Call{Params: h.Form, UserAgent: h.UserAgent()},
		service:      "sts", // the only service with an unsigned call
		name:         h.Form.Get("Action"),
		sessionToken: h.Header.Get("X-Amz-Security-Token"),
		invocation:   h.Header.Get("Amz-Sdk-Invocation-Id"),
		out:          newBody(),
	}
	_, credential, _ := strings.Cut(h.Header.Get("Authorization"), "Credential=")
	if parts := strings.Split(credential, "/"); len(parts) >= 5 {
		r.AccessKey, r.Region, r.service = parts[0], parts[2], parts[3]
	}
	if r.service == "eks" {
		r.name = r.routeEKS(h.Method, h.URL.Path)
	}
	r.Classic = r.service == loadBalancing && r.Params.Get("Version") == classicVersion
	r.Params.Del("Action")
	r.Params.Del("Version")
	r.Action = r.service + ":" + r.name
	op, _ := r.operation()
	r.Write = op.write
	r.args = parseParams(r.Params)
	return r, nil
}

// routeEKS names the operation at a REST path, and moves the path's labels into the parameters.
func (r *request) routeEKS(method, path string) string {
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	labels := map[string]string{"clusters": "name", "node-groups": "nodegroupName", "fargate-profiles": "fargateProfileName"}
	for i := 1; i < len(parts); i += 2 {
		r.Params.Set(labels[parts[i-1]], parts[i])
		parts[i] = "*"
	}
	if name, known := eksRoutes[method+" /"+strings.Join(parts, "/")]; known {
		return name
	}
	return method + " " + path
}

var eksRoutes = map[string]string{
	"GET /clusters":                             "ListClusters",
	"GET /clusters/*":                           "DescribeCluster",
	"GET /clusters/*/addons":                    "ListAddons",
	"GET /clusters/*/pod-identity-associations": "ListPodIdentityAssociations",
	"GET /clusters/*/node-groups":               "ListNodegroups",
	"GET /clusters/*/node-groups/*":             "DescribeNodegroup",
	"GET /clusters/*/fargate-profiles":          "ListFargateProfiles",
	"GET /clusters/*/fargate-profiles/*":        "DescribeFargateProfile",
}

func (r *request) scope() scope { return scope{r.Account, r.Region} }

func (r *request) openEnvelope() {
	switch r.service {
	case "eks":
	case "ec2":
		r.out.raw(`<?xml version="1.0" encoding="UTF-8"?>` + "\n<" + r.name +
			`Response xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">`)
		r.out.text("requestId", requestID)
	default:
		r.out.raw("<" + r.name + "Response><" + r.name + "Result>")
	}
}

func (r *request) closeEnvelope() {
	switch r.service {
	case "eks":
	case "ec2":
		r.out.close(r.name + "Response")
	default:
		r.out.close(r.name + "Result")
		r.out.in("ResponseMetadata", func() { r.out.text("RequestId", requestID) })
		r.out.close(r.name + "Response")
	}
}

func (r *request) describeReply(header http.Header) {
	contentType := "text/xml;charset=UTF-8"
	if r.service == "eks" {
		contentType = "application/json"
	}
	header.Set("Content-Type", contentType)
	header.Set("Content-Length", strconv.Itoa(len(r.out.bytes)))
	header.Set("X-Amzn-Requestid", requestID)
}
