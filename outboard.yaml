# yaml-language-server: $schema=outboard.schema.json
# An example with every built-in controller on. `npm run synth` turns it into a CloudFormation template.
name: example
clusters:
  hub: { eks: my-hub }
  east: { eks: my-east, labels: { region: eu } }
  lab:
    kubeconfigSecret: arn:aws:secretsmanager:us-east-1:111122223333:secret:lab-kubeconfig-AbCdEf
    watch: push
controllers:
  quota: {}
  location: { publishClusters: true }
  service-endpoints: {}
  service-report:
    url: https://platform.example.com/hook
    secret: { secretsManager: "arn:aws:secretsmanager:us-east-1:111122223333:secret:report-key-AbCdEf" }
  service-export: { staleAfter: 5m }
  service-import: {}
  dns:
    zone: east.example.com
    sources:
      - zookeeper: { hosts: ["zk.example.com:2181"], root: /blueking, format: bcs }
      - cluster: east
    sinks:
      - etcd: { endpoints: ["http://etcd.example.com:2379"], prefix: /skydns }
      - route53: { hostedZoneId: Z0123456789ABC }
