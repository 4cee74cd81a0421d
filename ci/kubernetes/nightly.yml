# Tests every GPU node each night. Set the two images, and then: kubectl apply -f nightly.yml
# The Job's log has the report, and it fails unless the run is as expected. The volume keeps 30 nights.
apiVersion: v1
kind: Namespace
metadata:
  name: warpcheck
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: warpcheck, namespace: warpcheck }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: warpcheck, namespace: warpcheck }
rules:
  - { apiGroups: [batch], resources: [jobs], verbs: [create, list, delete] }
  - { apiGroups: [""], resources: [pods], verbs: [get, list] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  # kubectl opens a WebSocket with GET, and falls back to POST.
  - { apiGroups: [""], resources: [pods/exec], verbs: [get, create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: warpcheck, namespace: warpcheck }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: warpcheck }
subjects: [{ kind: ServiceAccount, name: warpcheck, namespace: warpcheck }]
---
# Only --every-node needs this role and its binding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: warpcheck-list-nodes }
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: warpcheck-list-nodes }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: warpcheck-list-nodes }
subjects: [{ kind: ServiceAccount, name: warpcheck, namespace: warpcheck }]
---
# Only the CronJob's own pod mounts this.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: warpcheck-nights, namespace: warpcheck }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 10Gi } }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: warpcheck, namespace: warpcheck }
spec:
  schedule: "17 2 * * *"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      backoffLimit: 0
      # An hour more than the script's own --deadline.
      activeDeadlineSeconds: 10800
      template:
        spec:
          serviceAccountName: warpcheck
          restartPolicy: Never
          # The script uses this time to delete its Jobs.
          terminationGracePeriodSeconds: 90
          securityContext:
            runAsNonRoot: true
            fsGroup: 65532
            seccompProfile: { type: RuntimeDefault }
          volumes:
            - { name: nights, persistentVolumeClaim: { claimName: warpcheck-nights } }
            - { name: tmp, emptyDir: {} }
          containers:
            - name: submit
              image: registry.example/warpcheck-nightly
              command:
                - bash
                - -c
                - |
                  printf '%s\n' /nights/night-* | head -n -29 | while read -r old; do rm -rf "$old"; done
                  exec submit.sh --out "/nights/night-$(date -u +%FT%H%M%S)" "$@"
                - nightly
              args:
                - --bundle
                - /opt/warpcheck/night.bundle
                - --image
                - registry.example/warpcheck
                - --every-node
                # Where NVIDIA's runtime is not the nodes' default, as on k3s, the pods need its class.
                # - --runtime-class
                # - nvidia
              env: [{ name: HOME, value: /tmp }]
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: nights, mountPath: /nights }
                - { name: tmp, mountPath: /tmp }
