# Surveys on the Dask Kubernetes operator, over TLS. The cluster is removed when the job ends.
#
# It needs the operator, the image from ./Dockerfile in a registry of yours, a ReadWriteMany
# claim named `surveys` that user 1000 can write to, and a key:
#
#   openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=crackgis \
#       -addext keyUsage=digitalSignature,keyCertSign -keyout tls.key -out tls.crt
#   kubectl create secret tls crackgis-tls --cert tls.crt --key tls.key
#   kubectl apply -f job.yaml
#   kubectl logs -f crackgis-runner
apiVersion: v1
kind: ConfigMap
metadata:
  name: crackgis-dask
data:
  dask.yaml: |
    distributed:
      comm:
        require-encryption: true
        timeouts: {connect: 10m}  # the scheduler's pod may still be pulling its image
        tls:
          ca-file: /tls/tls.crt
          scheduler: &identity {cert: /tls/tls.crt, key: /tls/tls.key}
          worker: *identity
          client: *identity
      scheduler: {http: {routes: []}}
      worker: {http: {routes: []}, profile: {enabled: false}}
---
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: crackgis
spec:
  job:
    spec:
      restartPolicy: Never
      containers:
        - name: job
          image: &image registry.example.com/crackgis:0.2.0
          command: [sh, -c]
          # The operator's own DASK_SCHEDULER_ADDRESS is tcp://, so the address is spelt out.
          args:
            - crackgis run --address tls://crackgis-scheduler:8786 --device cuda /data/*/survey.yaml
          resources:
            requests: {cpu: "2", memory: 8Gi}
          volumeMounts: &mounts
            - {name: surveys, mountPath: /data}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: dask, mountPath: /etc/dask, readOnly: true}
      volumes: &volumes
        - {name: surveys, persistentVolumeClaim: {claimName: surveys}}
        - {name: tls, secret: {secretName: crackgis-tls}}
        - {name: dask, configMap: {name: crackgis-dask}}
  cluster:
    spec:
      scheduler:
        spec:
          containers:
            - name: scheduler
              image: *image
              command: [dask, scheduler]
              args: [--protocol, tls, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
              ports:
                - {name: tcp-comm, containerPort: 8786}
              readinessProbe:
                tcpSocket: {port: tcp-comm}
              volumeMounts: *mounts
          volumes: *volumes
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: crackgis
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm}
      worker:
        replicas: 2
        spec:
          containers:
            - name: gpu
              image: *image
              command: [dask, cuda, worker, "tls://crackgis-scheduler:8786"]
              args: [--resources, GPU=1, --nthreads, "10", --memory-limit, "0", --no-dashboard]
              resources:
                requests: {cpu: "10", memory: 12Gi}
                limits: {nvidia.com/gpu: "1"}
              volumeMounts: *mounts
            - name: tracing
              image: *image
              command: [dask, worker, "tls://crackgis-scheduler:8786"]
              args: [--resources, CPU=1, --nworkers, "6", --nthreads, "1", --memory-limit, "0", --no-dashboard]
              resources:
                requests: {cpu: "6", memory: 6Gi}
              volumeMounts: *mounts
          volumes: *volumes
