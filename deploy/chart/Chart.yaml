apiVersion: v2
name: ballast
description: A gRPC daemon that balances tables and trains support vector machines on GPU nodes
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
