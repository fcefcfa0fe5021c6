# One runner and its volume. docs/kubernetes.md has the steps.
#
# A StatefulSet never has two pods on the volume at once, and keeps the pod's host name, by which
# Wakelock knows the volume. Do not add replicas: an environment's runners must see the same files.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: wakelock-runner
spec:
  replicas: 1
  serviceName: wakelock-runner
  selector:
    matchLabels:
      app.kubernetes.io/name: wakelock-runner
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wakelock-runner
    spec:
      # Agents run in this pod, and have no business with the cluster.
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than --drain-timeout, so that runs which are still going are stopped and reported.
      terminationGracePeriodSeconds: 660
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: runner
          image: registry.example.com/wakelock-runner:0.1.0
          args: [runner, --environment, cluster, --data, /data, --drain-timeout, 10m]
          # WAKELOCK_URL, WAKELOCK_TOKEN, and whatever agents bind with `fromEnv`.
          envFrom:
            - secretRef:
                name: wakelock-runner
          resources:
            requests:
              cpu: "2"
              memory: 4Gi
            limits:
              memory: 8Gi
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
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 50Gi
