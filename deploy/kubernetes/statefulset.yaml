# A worker with ebbstore as a native sidecar. Needs Kubernetes 1.29 or later. See docs/operations/deployment.md.
# Change the two images, the bucket and the sizes.
apiVersion: v1
kind: Service
metadata:
  name: orders-worker
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: orders-worker
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders-worker
spec:
  serviceName: orders-worker
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: orders-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: orders-worker
    spec:
      # The worker is stopped first, and has 50 s: a releaseTimeout of 45 s, and 5 s to leave its group.
      # Then the server takes up to 10 s to drain its calls, and 60 s for the last checkpoints.
      terminationGracePeriodSeconds: 120
      # A Service whose name starts with ebbstore would otherwise set EBBSTORE_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        # Both containers are in this group, and so is the socket.
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: ebbstore
          image: registry.example/ebbstore:0.1.0
          # This makes it a sidecar: it starts before the worker, and stops after it.
          restartPolicy: Always
          args:
            - serve
            - --data=/var/lib/ebbstore
            - --listen=unix:/run/ebbstore/ebbstore.sock
            - --shared-group
            - --checkpoints=s3://my-bucket/orders
          env:
            - name: AWS_REGION
              value: us-east-1
            # Set this to "true" after the first start, or after `ebbstore checkpoints init URL`. A pod
            # with a new disk then refuses a wrong bucket or prefix, instead of starting its stores empty.
            - name: EBBSTORE_REQUIRE_REPOSITORY
              value: "false"
          # Kubernetes' own gRPC probe cannot reach a socket.
          startupProbe:
            exec:
              command: [ebbstore, health]
            periodSeconds: 2
            timeoutSeconds: 15
            failureThreshold: 150
          livenessProbe:
            exec:
              command: [ebbstore, health]
            periodSeconds: 20
            timeoutSeconds: 15
            failureThreshold: 3
          # The limit counts the page cache too, and that is what keeps reads off the disk.
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /var/lib/ebbstore
            - name: socket
              mountPath: /run/ebbstore
      containers:
        - name: worker
          image: registry.example/orders-worker:1.0.0
          env:
            # The clients' samples read the first, and the `ebbstore` command reads the second.
            - name: EBBSTORE_ADDRESS
              value: unix:/run/ebbstore/ebbstore.sock
            - name: EBBSTORE_SERVER
              value: unix:/run/ebbstore/ebbstore.sock
            # Pass this to the consumer as group.instance.id. A pod that restarts then gets the same
            # partitions back, whose stores are on its volume already.
            - name: KAFKA_GROUP_INSTANCE_ID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          securityContext:
            runAsUser: 1001
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: socket
              mountPath: /run/ebbstore
      volumes:
        - name: socket
          emptyDir:
            medium: Memory
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
