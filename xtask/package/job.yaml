# Three agents, each with its own task and its own clone. Each pod's log ends with its diff.
# Set the image and the repository, then:
#
#   kubectl create secret generic model-key --from-literal=OPENAI_API_KEY=...
#   kubectl create -f job.yaml
#   kubectl logs --selector app=pinfold --tail=-1 --prefix
apiVersion: batch/v1
kind: Job
metadata:
  generateName: pinfold-
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # A turn costs money, so one that failed is not run again, and the others go on.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 3600
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        app: pinfold
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # With the container's own below, this meets the `restricted` Pod Security Standard.
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          image: registry.example.com/pinfold:latest
          command: [tini, -g, --, bash, -euc]
          args:
            - |
              mapfile -t tasks <<< "$TASKS"
              git clone --quiet --depth 1 "$REPOSITORY" project
              cd project
              pinfold exec --sandbox workspace-write "${tasks[JOB_COMPLETION_INDEX]}"
              pinfold diff
          env:
            - name: REPOSITORY
              value: https://git.example.com/team/project.git
            - name: TASKS
              value: |
                Make the failing tests pass.
                Fix the compiler's warnings.
                Bring the README up to date with the code.
          envFrom:
            - secretRef:
                name: model-key
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          volumeMounts:
            - { name: work, mountPath: /work }
            - { name: home, mountPath: /home/pinfold }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: work, emptyDir: {} }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
