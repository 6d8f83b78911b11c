apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: ccdist
spec:
  scheduler:
    spec:
      automountServiceAccountToken: false
      containers:
        - name: scheduler
          image: ccdist:0.1.0
          args: [dask, scheduler, --protocol=tls, --port=8786, --no-dashboard]
          envFrom:
            - configMapRef: {name: ccdist-tls}
          env:
            - {name: DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES, value: "1"}
            # The operator needs the HTTP port, which has no TLS. So it serves nothing but health.
            - {name: DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES, value: "['distributed.http.health']"}
          ports:
            - {name: tcp-comm, containerPort: 8786, protocol: TCP}
            - {name: http-dashboard, containerPort: 8787, protocol: TCP}
          readinessProbe:
            httpGet: {port: http-dashboard, path: /health}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          securityContext: &restricted
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: ccdist-tls}}
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: ccdist
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, protocol: TCP, port: 8786, targetPort: tcp-comm}
        - {name: http-dashboard, protocol: TCP, port: 8787, targetPort: http-dashboard}
  worker:
    replicas: 8
    spec:
      automountServiceAccountToken: false
      containers:
        - name: worker
          image: ccdist:0.1.0
          args:
            - dask
            - worker
            - --name=$(DASK_WORKER_NAME)
            - --nthreads=1
            # Dask would otherwise divide the pod's memory by the number of cores in the node.
            - --memory-limit=2GiB
            - --no-dashboard
            - --dashboard-address=127.0.0.1:0
          envFrom:
            - configMapRef: {name: ccdist-tls}
            - secretRef: {name: ccdist-s3}
          env:
            # The operator would fill in a tcp:// address.
            - {name: DASK_SCHEDULER_ADDRESS, value: "tls://ccdist-scheduler:8786"}
            # Reusing freed image buffers saves a page fault on every 4 KB of every image.
            - {name: DASK_DISTRIBUTED__NANNY__PRE_SPAWN_ENVIRON__MALLOC_TRIM_THRESHOLD_, value: "268435456"}
            - {name: MALLOC_MMAP_THRESHOLD_, value: "33554432"}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext: *restricted
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: study, mountPath: /study, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: ccdist-tls}}
        - {name: study, configMap: {name: ccdist-study}}
