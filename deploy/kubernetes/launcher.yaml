# A launcher, which creates a Job for each run, and the volume of those Jobs.
# docs/kubernetes.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: wakelock
  labels:
    # Whoever may create Jobs can run any pod that the namespace allows, and mount its Secrets.
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wakelock-launcher
  namespace: wakelock
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: wakelock-launcher
  namespace: wakelock
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, list, delete]
  # Each Secret is deleted with the Job that owns it.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # These say why a pod has not started, or has ended.
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: wakelock-launcher
  namespace: wakelock
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: wakelock-launcher
subjects:
  - kind: ServiceAccount
    name: wakelock-launcher
    namespace: wakelock
---
# Clones, worktrees and homes. Every pod mounts a part of it, so on more than one node it needs a
# storage class with ReadWriteMany and file locks.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: wakelock-work
  namespace: wakelock
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 50Gi
---
# What `wakelock secret set` stores. No run's pod mounts it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: wakelock-launcher
  namespace: wakelock
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wakelock-launcher
  namespace: wakelock
spec:
  replicas: 1
  # Running pods go on without a launcher, so the old one may leave its volume first.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: wakelock-launcher
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wakelock-launcher
    spec:
      serviceAccountName: wakelock-launcher
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: launcher
          image: registry.example.com/wakelock-runner:0.1.0
          args: [runner, --environment, cluster, --pods-only]
          env:
            - name: WAKELOCK_DATA
              value: /data
          # WAKELOCK_URL, WAKELOCK_TOKEN, and whatever agents bind with `fromEnv`.
          envFrom:
            - secretRef:
                name: wakelock-launcher
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: wakelock-launcher
        - name: tmp
          emptyDir: {}
