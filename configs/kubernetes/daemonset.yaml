apiVersion: v1
kind: Namespace
metadata:
  name: bcastd
  labels:
    # The store is a hostPath, which the stricter levels forbid.
    pod-security.kubernetes.io/enforce: privileged
---
# Its DNS name lists every pod, and each pod joins through that name.
apiVersion: v1
kind: Service
metadata:
  name: members
  namespace: bcastd
spec:
  clusterIP: None
  # A pod is ready only once it has met another. If DNS waited for that, a fresh cluster could never form.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: bcastd
  ports:
    - name: mesh
      port: 4770
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bcastd
  namespace: bcastd
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: bcastd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bcastd
      annotations:
        prometheus.io/scrape: 'true'
        prometheus.io/port: '9470'
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsUser: 4770
        runAsGroup: 4770
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # The kubelet creates host directories for root, and fsGroup does not apply to them.
        - name: own-directories
          image: bcastd:0.2.0
          command: [chown, '4770:4770', /var/lib/bcastd, /srv/bcastd]
          workingDir: /
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL], add: [CHOWN] }
          volumeMounts:
            - { name: home, mountPath: /var/lib/bcastd }
            - { name: store, mountPath: /srv/bcastd }
      containers:
        - name: bcastd
          image: bcastd:0.2.0
          env:
            - name: BCASTD_SECRET
              valueFrom:
                secretKeyRef: { name: bcastd, key: secret }
            - { name: BCASTD_BOOTSTRAP, value: 'members.bcastd.svc.cluster.local:4770' }
            - { name: BCASTD_LISTEN, value: '0.0.0.0:4770' }
            - { name: BCASTD_HTTP_LISTEN, value: '0.0.0.0:9470' }
            - { name: BCASTD_STORE_DIR, value: /srv/bcastd }
            - { name: BCASTD_STORE_MAX_SIZE, value: 100GiB }
            - { name: BCASTD_SOCKET_GROUP, value: '4770' }
          ports:
            - { name: mesh, containerPort: 4770 }
            - { name: http, containerPort: 9470 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 300Mi }
            limits: { memory: 1Gi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: home, mountPath: /var/lib/bcastd }
            - { name: store, mountPath: /srv/bcastd }
      volumes:
        # The node's identity. No other pod mounts this.
        - name: home
          hostPath: { path: /var/lib/bcastd, type: DirectoryOrCreate }
        - name: store
          hostPath: { path: /srv/bcastd, type: DirectoryOrCreate }
