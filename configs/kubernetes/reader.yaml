# A pod of another user that reads the tag "prod". It has no secret and cannot publish or destroy.
apiVersion: v1
kind: Pod
metadata:
  name: reader
  namespace: bcastd
spec:
  restartPolicy: OnFailure
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    # The daemon's socket.group.
    supplementalGroups: [4770]
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: reader
      image: bcastd:0.2.0
      workingDir: /
      command: [sh, -c, 'model=$(bcastd path prod --wait 10m) && ls -lR "$model"']
      env:
        - { name: BCASTD_SOCKET, value: /srv/bcastd/shared.sock }
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      volumeMounts:
        # At the same path as in the daemon's pod, because the paths that it reports are opened here.
        - { name: store, mountPath: /srv/bcastd, readOnly: true }
  volumes:
    - name: store
      hostPath: { path: /srv/bcastd, type: Directory }
