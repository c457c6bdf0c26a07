# Create it once:
#   BCASTD_SECRET=$(bcastd secret --new) envsubst < secret.yaml | kubectl create -f -
apiVersion: v1
kind: Secret
metadata:
  name: bcastd
  namespace: bcastd
immutable: true
stringData:
  secret: '${BCASTD_SECRET}'
