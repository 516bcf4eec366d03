package e2e

import (
	"strings"
)

// everyArgument holds, as JSON, a valid configuration of each object that sets all its own arguments.
var everyArgument = map[string]string{
	"ekssg_primary_security_group":     `{TARGET}`,
	"ekssg_additional_security_groups": `{TARGET}`,
	"ekssg_node_security_groups":       `{TARGET}`,
	"ekssg_dependencies": `{TARGET, "security_group_ids": ["GROUP"], "vpc_id": "vpc-01234567",
		"revoke_references": true, "delete_load_balancers": true}`,
	"ekssg_connectivity": `{TARGET, "kubernetes": false, "webhook_ports": [9443], "flows": FLOWS, "without_rule_ids": ["sgr-0123456789abcdef0"],
		"destinations": {"db": {"security_group_ids": ["GROUP"], "port": 5432, "protocol": "tcp"}}}`,
	"ekssg_exposure": `{TARGET, "place": "pools", "protocol": "tcp", "port": 22, "to_port": 23, "outbound": false, "kubernetes": false, "webhook_ports": [9443], "flows": FLOWS}`,
	"ekssg_audit": `{TARGET, "webhook_ports": [9443], "ignore": ["open_egress"], "controller_selector_tags": {"a": "b"},
		"candidate_group_sets": {"next": ["GROUP"]}, "rules_per_group_quota": 60, "flows": FLOWS,
		"kubernetes": false, "severities": {"open_egress": "info"}, "required_tags": ["Team"], "legacy_controller": false}`,
	"ekssg_access": `{TARGET, TRIGGERS, "flows": FLOWS, "allow_public": false, "claim_name": "blue", "rules_per_group_quota": 60}`,
	"ekssg_egress": `{TARGET, TRIGGERS, "keep": FLOWS, "drop": FLOWS, "rules_per_group_quota": 60}`,
	"ekssg_cleanup": `{"cluster_name": "shop", "region": "us-east-1", "subnet_ids": ["SUBNET"], "vpc_id": "vpc-01234567",
		"security_group_ids": ["GROUP"], "revoke_references": true, "delete_load_balancers": true, "timeouts": {"delete": "5s"}}`,
	"ekssg_tags": `{TARGET, TRIGGERS, "cluster_groups": ["primary"], "security_group_ids": ["GROUP"], "inherit_cluster_tags": true,
		"tags": {"a": "b"}, "remove_keys": ["c"], "on_destroy": "keep", "allow_ambiguous_interfaces": true,
		"normalize": {"d": {"case": "lower", "aliases": {"e": "f"}, "allowed": ["f"], "fallback": "f", "fold_key": true}}}`,
	"ekssg_endpoint_access": `{TARGET, TRIGGERS, "cluster_groups": ["primary"], "source_security_group_ids": ["GROUP"], "services": ["sts"],
		"vpc_endpoint_ids": [], "all_endpoints": false, "endpoint_security_group_id": "GATE", "claim_name": "blue"}`,
	"ekssg_node_sync": `{TARGET, TRIGGERS, "pools": ["self_managed/workers"], "remove_extra": true}`,
}

const everyProviderArgument = `{"region": "us-east-1", "profile": "", "access_key": "a", "secret_key": "b", "token": "c",
	"shared_config_files": ["d"], "shared_credentials_files": ["e"], "allowed_account_ids": ["111111111111"], "forbidden_account_ids": null,
	"max_retries": 1, "retry_mode": "standard", "use_fips_endpoint": false, "use_dualstack_endpoint": false, "custom_ca_bundle": "",
	"skip_metadata_api_check": true, "endpoints": [{"ec2": ""}],
	"assume_role": [{SESSION, "external_id": "xy", "source_identity": "jane", "tags": {"a": "b"}, "transitive_tag_keys": ["a"]}],
	"assume_role_with_web_identity": [{SESSION, "web_identity_token": "a.b.c"}]}`

// fill completes one of these configurations.
func (w world) fill(config string) string {
	return strings.NewReplacer(
		"TARGET", `"cluster": "shop", "region": "us-east-1", "timeouts": {"read": "5s"}`,
		"FLOWS", `{"db": {"from": ["pools"], "to": ["control_plane"], "port": 80, "to_port": 81, "protocol": "tcp", "expect": "allowed"}}`,
		"TRIGGERS", `"triggers": {"a": "b"}`,
		"SESSION", `"role_arn": "arn:aws:iam::111111111111:role/a", "session_name": "ci", "duration": "1h", "policy": "{}",
			"policy_arns": ["arn:aws:iam::aws:policy/a"]`,
		"GROUP", w.extra, "GATE", w.endpoint, "SUBNET", w.Network.Subnets[0],
	).Replace(config)
}
