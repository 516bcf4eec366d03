package kubefile

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/kubeapi"
)

// pluginTimeout leaves the AWS CLI time to start and assume a role, and nobody time to log in with a browser.
const pluginTimeout = 15 * time.Second

type userEntry struct {
	Token, TokenFile, Username, Password string

	CertificateFile string `json:"client-certificate"`
	Certificate     []byte `json:"client-certificate-data"`
	KeyFile         string `json:"client-key"`
	Key             []byte `json:"client-key-data"`

	As       string
	AsUID    string   `json:"as-uid"`
	AsGroups []string `json:"as-groups"`

	AuthProvider *struct {
		Config struct {
			IDToken string `json:"id-token"`
		}
	} `json:"auth-provider"`
	Exec *struct {
		APIVersion, Command string
		Args                []string
		Env                 []struct{ Name, Value string }
		ProvideClusterInfo  bool
	}
}

// logIn gives the server those of a user's credentials that are in files. As with kubectl, none is sent without TLS.
func (e entry) logIn(server kubeapi.Server) error {
	user := e.User
	if server.URL.Scheme != "https" {
		return nil
	}
	if user.AuthProvider != nil {
		if user.Token = user.AuthProvider.Config.IDToken; user.Token == "" {
			return errors.New("its auth-provider has no id-token; use a credential plugin (exec) instead")
		}
	}
	token, tokenErr := e.contents([]byte(user.Token), user.TokenFile)
	certificate, certificateErr := e.contents(user.Certificate, user.CertificateFile)
	key, keyErr := e.contents(user.Key, user.KeyFile)
	if err := cmp.Or(tokenErr, certificateErr, keyErr); err != nil {
		return err
	}
	if user.Username != "" {
		(&http.Request{Header: server.Header}).SetBasicAuth(user.Username, user.Password)
	}
	for name, values := range map[string][]string{"Impersonate-User": {user.As}, "Impersonate-Uid": {user.AsUID}, "Impersonate-Group": user.AsGroups} {
		if len(values) > 0 && values[0] != "" {
			server.Header[name] = values
		}
	}
	return present(server, string(token), certificate, key)
}

// present gives the server whichever of a token and a client certificate there are.
func present(server kubeapi.Server, token string, certificate, key []byte) error {
	if token = strings.TrimSpace(token); token != "" {
		server.SetToken(token)
	}
	if len(certificate)+len(key) == 0 {
		return nil
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return errors.New("the client certificate and key are not a pair in PEM")
	}
	server.TLS.Certificates = []tls.Certificate{pair}
	return nil
}

// execCredential is what a plugin is told, and with a status what it answers.
type execCredential struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Spec       struct {
		Interactive bool          `json:"interactive"`
		Cluster     *clusterEntry `json:"cluster,omitempty"`
	} `json:"spec"`
	Status *struct{ Token, ClientCertificateData, ClientKeyData string } `json:"status,omitempty"`
}

// runPlugin runs the user's credential plugin. Nothing that it prints is shown, since that may hold credentials.
func (k *Kubeconfig) runPlugin(ctx context.Context, server kubeapi.Server) error {
	plugin := k.user.User.Exec
	credential := execCredential{APIVersion: plugin.APIVersion, Kind: "ExecCredential"}
	if plugin.ProvideClusterInfo {
		credential.Spec.Cluster = &k.cluster.Cluster
	}
	request, err := json.Marshal(credential)
	if err != nil {
		return err
	}
	program := plugin.Command
	if filepath.Base(program) != program {
		if program, err = filepath.Abs(k.user.path(program)); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, pluginTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, plugin.Args...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), "KUBERNETES_EXEC_INFO="+string(request)), time.Second
	for _, variable := range plugin.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	output, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return errors.New("it did not finish in time")
	case err != nil:
		return err
	case json.Unmarshal(output, &credential) != nil || credential.Status == nil:
		return errors.New("it printed no ExecCredential")
	}
	return present(server, credential.Status.Token, []byte(credential.Status.ClientCertificateData), []byte(credential.Status.ClientKeyData))
}
