apiVersion: apps/v1
kind: Deployment
metadata:
  name: ccdist-service
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: ccdist}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ccdist}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: service
          image: ccdist:0.1.0
          args:
            - ccdist
            - serve
            - /study/study.toml
            - --cron=0 2 * * *
            - --scheduler=tls://ccdist-scheduler:8786
            - --keep=30
          envFrom:
            - configMapRef: {name: ccdist-tls}
            - secretRef: {name: ccdist-s3}
            - secretRef: {name: ccdist-prefect}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: study, mountPath: /study, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: ccdist-tls}}
        - {name: study, configMap: {name: ccdist-study}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ccdist
spec:
  podSelector:
    matchLabels: {dask.org/cluster-name: ccdist}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {dask.org/cluster-name: ccdist}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: ccdist}
    # The Dask operator, from whichever namespace it runs in.
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/name: dask-kubernetes-operator}
      ports:
        - {protocol: TCP, port: 8786}
        - {protocol: TCP, port: 8787}
