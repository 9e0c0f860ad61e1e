apiVersion: v1
kind: NodeConfig
dnsRecursiveResolvConf: /etc/origin/node/resolv.conf
kubeletArguments:
  bootstrap-kubeconfig:
    - /etc/origin/node/bootstrap.kubeconfig
  cert-dir:
    - /etc/origin/node/certificates
  pod-manifest-path:
    - /etc/origin/node/pods
  rotate-certificates:
    - "true"
masterKubeConfig: node.kubeconfig
servingInfo:
  bindAddress: 0.0.0.0:10250
  clientCA: client-ca.crt
