apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ekssg-reader
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list]}
  - {apiGroups: [""], resources: [services], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [karpenter.k8s.aws], resources: [ec2nodeclasses], verbs: [list]}
  - {apiGroups: [eks.amazonaws.com], resources: [nodeclasses], verbs: [list]}
  - {apiGroups: [crd.k8s.amazonaws.com], resources: [eniconfigs], verbs: [list]}
  - {apiGroups: [vpcresources.k8s.aws], resources: [securitygrouppolicies], verbs: [list]}
  - {apiGroups: [crd.projectcalico.org], resources: [ippools, felixconfigurations], verbs: [list]}
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [aws-node, calico-node, cilium], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cilium-config], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ekssg-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ekssg-reader}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: ekssg-readers}
