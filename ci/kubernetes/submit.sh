#!/usr/bin/env bash
# Sends a bundle to a Kubernetes cluster as Indexed Jobs, waits for them, and merges what came back.
# The bundle and the results travel through `kubectl exec`, so the pods need no volume and no network.
set -euo pipefail

usage() {
  cat <<'USAGE'
Usage: submit.sh --bundle FILE --image IMAGE --out DIR [OPTION]... [-- RUN-ARGUMENT...]

  --image IMAGE     An image with warpcheck, as images/kubernetes.Dockerfile builds it
  --label [NAME:]KEY=VALUE
                    One Job on nodes with this label, under the runner name NAME or else VALUE.
                    With no label, any node will do, and the runner name is `kubernetes`
  --shards N        Pods in each Job (default 1)
  --every-node      Run the whole bundle once on each GPU node that has one of the labels
  --except NODE     With --every-node: do not expect this node, such as one under repair
  --record-node     As in `warpcheck run`; --every-node implies it
  --resource NAME   What each pod asks for one of (default nvidia.com/gpu, or with --every-node
                    the MIG instances or shared GPUs of a node that offers only those)
  --runtime-class NAME
                    The class that gives a pod the driver, where NVIDIA's runtime is not the default
  --deadline TIME   When the Jobs end at the latest, such as 90s, 30m or 2h (default 2h)
  --patch FILE      A patch for each Job, as for `kubectl patch`: tolerations, pull secrets, memory
  --context NAME, --namespace NAME
                    As in kubectl
  --allow-skips     As in `warpcheck run`
  --only NAME:K     Send only this shard or node again, and merge it with what DIR holds
  --max-age TIME    With --only: as in `warpcheck merge`

It needs Kubernetes 1.29, kubectl, and warpcheck ($WARPCHECK, or the one on PATH).
It exits as `warpcheck merge` does: 4 if a pod was lost or never ran, or a GPU node could not be tested.

Examples:
  submit.sh --bundle night.bundle --image "$IMAGE" --out night --label hopper:pool=h100 --shards 4
  submit.sh --bundle night.bundle --image "$IMAGE" --out nodes --every-node -- --tag smoke
USAGE
}

# How many bundles and results are under way at once.
readonly TRANSFERS=8

# What a pod runs. It gives up its GPU if this script is silent for 20 minutes. The shell is the
# pod's first process, which ignores each signal that it does not trap.
read -r -d '' POD_SCRIPT <<'POD' || true
trap 'exit 143' TERM INT
await() {
  seconds=0
  until [ -e "$1" ]; do
    if rm /work/asked 2>/dev/null; then seconds=0; fi
    [ $((seconds += 1)) -le 1200 ] || { echo "gave up waiting for $1" >&2; exit 1; }
    sleep 1
  done
}
shard() { shift "$JOB_COMPLETION_INDEX"; echo "$1"; }
if [ -e "${CUDA_MPS_PIPE_DIRECTORY:-/tmp/nvidia-mps}/control" ]; then
  echo "its GPU is shared by MPS, under which a debugged program waits for every other client" |
    tee /dev/termination-log >&2
  exit 1
fi
mkdir -p "$HOME" /work/out
await /work/bundle
warpcheck run --bundle /work/bundle --sandbox host --out /work/out --shard "$(shard $SHARDS)" "$@" &
wait $!
echo $? >/work/out/exit
await /work/collected
POD
readonly POD_SCRIPT

refuse() {
  echo "error: $1" >&2
  exit 2
}

parse() {
  while (($#)); do
    case $1 in
      -h | --help) usage && exit ;;
      --) run_arguments=("${@:2}") && break ;;
      --allow-skips) allow_skips=("$1") && shift && continue ;;
      --record-node) record_node=("$1") && shift && continue ;;
      --every-node) every_node=1 record_node=(--record-node) && shift && continue ;;
      --bundle) bundle=${2-} ;;
      --image) image=${2-} ;;
      --out) out=${2-} ;;
      --label) labels+=("${2-}") ;;
      --shards) shards=${2-} ;;
      --resource) resource=${2-} has_resource=1 ;;
      --runtime-class) runtime_class=${2-} ;;
      --except) excepted+=("${2-}") ;;
      --deadline) deadline=${2-} ;;
      --patch) patches+=("${2-}") ;;
      --context | --namespace) kubectl_options+=("$1=${2-}") ;;
      --only) only+=("${2-}") ;;
      --max-age) max_age=(--max-age "${2-}") ;;
      *) refuse "unknown argument $1; see --help" ;;
    esac
    shift 2 || refuse "$1 needs a value"
  done
}

validate() {
  local word='[[:alnum:]][[:alnum:]_.-]*' label name patch
  local -A unit=([s]=1 [m]=60 [h]=3600)
  [[ -f $bundle && -r $bundle ]] || refuse "--bundle needs a file that \`warpcheck bundle\` wrote"
  [[ $image ]] || refuse "--image needs an image that holds warpcheck"
  [[ $out ]] || refuse "--out needs a folder"
  [[ $shards =~ ^[1-9][0-9]{0,3}$ ]] || refuse "--shards needs a number from 1 to 9999"
  ((!every_node || shards == 1)) || refuse "--every-node runs the whole bundle, so it takes no --shards"
  [[ $resource =~ ^$word/$word$ ]] || refuse "--resource needs a name such as nvidia.com/gpu"
  ((every_node || ${#excepted[@]} == 0)) || refuse "--except needs --every-node"
  [[ ! $runtime_class || $runtime_class =~ ^$word$ ]] || refuse "--runtime-class needs a name such as nvidia"
  [[ $deadline =~ ^([1-9][0-9]{0,4})([smh])$ ]] || refuse "--deadline needs a time such as 90s, 30m or 2h"
  deadline=$((BASH_REMATCH[1] * ${unit[${BASH_REMATCH[2]}]}))
  for label in "${labels[@]}"; do
    [[ $label =~ ^(($word):)?(($word/)?$word=($word))$ ]] || refuse "\`$label\` is not one label, as [NAME:]KEY=VALUE"
    name=${BASH_REMATCH[2]:-${BASH_REMATCH[5]}}
    [[ ! ${selector[$name]-} ]] || refuse "the runner \`$name\` is named twice; write NAME:KEY=VALUE"
    runners+=("$name") selector[$name]=${BASH_REMATCH[3]}
  done
  ((${#runners[@]})) || runners=(kubernetes)
  for patch in "${patches[@]}"; do
    [[ -f $patch ]] || refuse "--patch needs a file, and there is no $patch"
  done
  warpcheck=$(command -v "${WARPCHECK:-warpcheck}") || refuse "no warpcheck on PATH or in \$WARPCHECK"
  command -v kubectl >/dev/null || refuse "no kubectl on PATH"
  out=$(realpath -ms -- "$out")
}

# Runs kubectl for at most $1 seconds. Its own --request-timeout would make it ignore a pod's
# service account.
kube() {
  timeout --foreground "$1" kubectl "${kubectl_options[@]}" "${@:2}"
}

# A line for each node: its name, and words for whether it is cordoned, its labels, taints and resources.
# shellcheck disable=SC2016 # These are the variables of a Go template.
readonly NODES='{{range .items}}{{.metadata.name}}{{if .spec.unschedulable}} cordoned{{end}}
  {{- range $key, $value := .metadata.labels}} label:{{$key}}={{$value}}{{end}}
  {{- range .spec.taints}} taint:{{.key}}{{end}}
  {{- range $name, $count := .status.capacity}} has:{{$name}}={{$count}}{{end}} {{"\n"}}{{end}}'

# What shows that a node has a GPU even if its device plugin never came up: the labels of the GPU
# Operator, of Node Feature Discovery and of the clouds, the usual taint, or a resource that it once had.
readonly GPU_RESOURCE='nvidia\.com/(gpu|mig-)[^=]*'
GPU_SIGNS=" (has:$GPU_RESOURCE=|taint:nvidia\.com/gpu |label:nvidia\.com/gpu\.(present=true|product=)"
GPU_SIGNS+='|label:feature\.node\.kubernetes\.io/pci-(030[02]_)?10de[^=]*\.present=true'
GPU_SIGNS+='|label:(cloud\.google\.com/gke-accelerator|k8s\.amazonaws\.com/accelerator)=nvidia'
GPU_SIGNS+='|label:kubernetes\.azure\.com/accelerator=nvidia)'
readonly GPU_SIGNS

# Decides what the node of the task $1 is asked for, or why it cannot be tested. Fails if the node
# was not asked for. $2 is the node's line.
survey() {
  local task=$1 words=" $2 " node=${1#*/} is_labelled=${selector[${1%/*}]+1} other=""
  [[ $words =~ \ has:($GPU_RESOURCE)=[1-9] ]] && other=${BASH_REMATCH[1]}
  [[ $is_labelled || $words == *" has:$resource="* || $words =~ $GPU_SIGNS ]] || return 1
  if [[ " ${excepted[*]} " == *" $node "* ]]; then
    echo "$node is left out, as --except asks" >&2
    return 1
  elif [[ $words == *" has:$resource="[1-9]* ]]; then
    resource_of[$task]=$resource
  elif [[ ! $other ]]; then
    obstacle[$task]="it offers no $resource, so its driver, its device plugin or its GPUs have failed"
  elif ((!has_resource)); then
    echo "$node offers no $resource, so its pod asks for $other" >&2
    resource_of[$task]=$other
  elif [[ $is_labelled ]]; then
    obstacle[$task]="it offers $other, and not $resource"
  else
    echo "$node offers $other, and is left out since --resource asks for $resource" >&2
    return 1
  fi
  [[ $words != *" cordoned "* ]] || obstacle[$task]="$node is cordoned"
}

plan_nodes() {
  local runner=$1 listing node words folder count=${#tasks[@]}
  listing=$(kube 60 get nodes --selector="${selector[$runner]-}" --output=go-template="$NODES") || exit 3
  while read -r node words; do
    [[ $node && ! ${is_planned[$node]-} ]] || continue
    survey "$runner/$node" "$words" || continue
    tasks+=("$runner/$node") is_planned[$node]=1
  done <<<"$listing"
  # A node that has left the cluster since the first command is still missing.
  for folder in "$out/tasks/$runner"/*/; do
    node=$(basename -- "$folder")
    ((${#only[@]})) && [[ -d $folder && ! ${is_planned[$node]-} ]] || continue
    [[ " ${excepted[*]} " != *" $node "* ]] || continue
    tasks+=("$runner/$node") is_planned[$node]=1 obstacle[$runner/$node]="it is no longer among the GPU nodes"
  done
  ((${#tasks[@]} > count)) || echo "$runner: no node offers $resource" >&2
}

# A task is RUNNER/SHARD or RUNNER/NODE, which is also its folder under DIR/tasks.
plan() {
  local runner shard task
  for runner in "${runners[@]}"; do
    if ((every_node)); then
      plan_nodes "$runner"
    else
      for ((shard = 1; shard <= shards; shard++)); do tasks+=("$runner/$shard"); done
    fi
  done
  for task in "${only[@]}"; do
    [[ $task != *" "* && " ${tasks[*]} " == *" ${task/://} "* ]] || refuse "--only $task is not a task of this command"
  done
}

# Prints $1 as a JSON string.
quoted() {
  local text=$1 code hex character backslash=\\
  text=${text//"$backslash"/"$backslash$backslash"}
  text=${text//\"/"$backslash"\"}
  for ((code = 1; code < 32; code++)); do
    printf -v hex %02x "$code"
    printf -v character %b "\\x$hex"
    text=${text//"$character"/"${backslash}u00$hex"}
  done
  printf '"%s"' "$text"
}

toleration() {
  echo "{\"key\": \"$1\", \"operator\": \"Exists\", \"effect\": \"NoSchedule\"}"
}

# Prints a Job whose pods run the given shards, on one node if $3 names one.
manifest() {
  local name=$1 runner=$2 node=$3 pods=("${@:4}") label=${selector[$2]-} command="" word
  local resource=${resource_of[$runner/$node]-$resource} placement tolerations
  tolerations=$(toleration nvidia.com/gpu)
  [[ $resource == nvidia.com/gpu ]] || tolerations+=", $(toleration "$resource")"
  # Where there is a choice, a pod goes to a GPU that it has to itself.
  placement='"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100,
    "preference": {"matchExpressions": [
      {"key": "nvidia.com/gpu.sharing-strategy", "operator": "NotIn", "values": ["mps", "time-slicing"]},
      {"key": "cloud.google.com/gke-gpu-sharing-strategy", "operator": "DoesNotExist"}]}}]}},'
  if [[ $node ]]; then
    # With `nodeName`, a pod would fail on a busy node and not wait for its GPU.
    placement='"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms":
      [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ['$(quoted "$node")']}]}]}}},'
  elif [[ $label ]]; then
    placement+="\"nodeSelector\": {$(quoted "${label%=*}"): $(quoted "${label#*=}")},"
  fi
  [[ ! $runtime_class ]] || placement+="\"runtimeClassName\": \"$runtime_class\","
  for word in sh -c "$POD_SCRIPT" sh --runner "$runner" "${allow_skips[@]}" "${record_node[@]}" "${run_arguments[@]}"; do
    # Kubernetes expands $(NAME) in a command, and reads $$ as $.
    command+=,$(quoted "${word//\$/\$\$}")
  done
  cat <<JOB
{
  "apiVersion": "batch/v1", "kind": "Job",
  "metadata": {"name": "$name", "labels": {"app.kubernetes.io/name": "warpcheck", "$OWNER": "$id"}},
  "spec": {
    "completionMode": "Indexed", "completions": ${#pods[@]}, "parallelism": ${#pods[@]},
    "backoffLimitPerIndex": 0, "activeDeadlineSeconds": $deadline, "ttlSecondsAfterFinished": 300,
    "template": {
      "metadata": {"labels": {"app.kubernetes.io/name": "warpcheck", "$OWNER": "$id"}},
      "spec": {
        $placement
        "tolerations": [$tolerations],
        "restartPolicy": "Never", "terminationGracePeriodSeconds": 10,
        "automountServiceAccountToken": false, "enableServiceLinks": false,
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "volumes": [{"name": "work", "emptyDir": {}}, {"name": "tmp", "emptyDir": {}}],
        "containers": [{
          "name": "warpcheck", "image": $(quoted "$image"), "command": [${command#,}], "workingDir": "/work",
          "env": [
            {"name": "SHARDS", "value": "${pods[*]}"},
            {"name": "HOME", "value": "/work/home"},
            {"name": "WARPCHECK_CACHE", "value": "/work/cache"},
            {"name": "WARPCHECK_NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
            {"name": "NVIDIA_DRIVER_CAPABILITIES", "value": "compute,utility"}
          ],
          "resources": {"limits": {"$resource": 1}},
          "securityContext": {
            "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}
          },
          "volumeMounts": [{"name": "work", "mountPath": "/work"}, {"name": "tmp", "mountPath": "/tmp"}],
          "readinessProbe": {
            "exec": {"command": ["sh", "-c", "test -s /work/out/exit"]}, "periodSeconds": 2, "timeoutSeconds": 10
          }
        }]
      }
    }
  }
}
JOB
}

# Applies the user's patches to the Job $1, whose pods ask for $2.
patched() {
  local job=$1 patch key add='{"op": "add", "path": "/spec/template/spec/tolerations/-", "value":'
  for patch in "${patches[@]}"; do
    job=$(kube 60 patch --local --filename=- --patch-file="$patch" --output=json <<<"$job") ||
      refuse "kubectl cannot apply $patch to a Job"
  done
  # A patch that has tolerations replaces the whole list, so those for the GPU are added again.
  for key in nvidia.com/gpu "$2"; do
    [[ $job == *'"tolerations"'* && $job != *"\"key\": \"$key\""* ]] || continue
    job=$(kube 60 patch --local --filename=- --type=json --output=json \
      --patch="[$add $(toleration "$key")}]" <<<"$job") || refuse "kubectl cannot add a toleration to a Job"
  done
  echo "$job"
}

# Makes one Job, with a pod for each of the given tasks.
create_job() {
  local runner=${1%/*} name=warpcheck-$id-$((++job_count)) node="" pods=() index=0 task job
  for task; do
    task_of[$name/$((index++))]=$task
    if ((every_node)); then node=${task#*/} pods=(1/1); else pods+=("${task#*/}/$shards"); fi
  done
  job=$(manifest "$name" "$runner" "$node" "${pods[@]}")
  job=$(patched "$job" "${resource_of[$1]-$resource}") || exit
  # A request that seems to fail may still have made its Job.
  has_sent=1
  if kube 60 create --filename=- <<<"$job" >/dev/null; then
    has_jobs=1
    echo "$runner: job $name, for ${*#*/}" >&2
    for task; do state[$task]="it has no pod; \`kubectl get events\` says why"; done
  else
    for task; do state[$task]="Kubernetes refused its Job"; done
  fi
}

# Leaves a run with no results in the folder $1. warpcheck keeps the last finished run in previous/,
# and refuses a folder in which the user's files have a run's names.
mark_incomplete() {
  local code=0
  "${WARPCHECK:-warpcheck}" merge --out "$1" --expect "${2:-any}" >/dev/null || code=$?
  ((code == 4)) || exit "$code"
}

# Removes the folder of a task, which `collect` has filled if it holds a pod's log or a run.
remove_task() {
  if [[ ! -L $1 && (-f $1/pod.log || -f $1/run.json) ]]; then
    rm -rf -- "$1"
  else
    rmdir -- "$1" 2>/dev/null || true
  fi
}

submit() {
  local runner task chosen old
  for runner in "${runners[@]}"; do
    chosen=()
    # An earlier night's results must never be merged in place of a pod that is lost.
    ((${#only[@]})) || for old in "$out/tasks/$runner"/*; do remove_task "$old"; done
    for task in "${tasks[@]}"; do
      [[ $task == "$runner"/* ]] || continue
      ((${#only[@]} == 0)) || [[ " ${only[*]/://} " == *" $task "* ]] || continue
      remove_task "$out/tasks/$task"
      [[ ! -e $out/tasks/$task ]] || refuse "this script did not write $out/tasks/$task; move it away"
      mkdir -p -- "$out/tasks/$task" || exit 3
      [[ ${obstacle[$task]-} ]] || chosen+=("$task")
    done
    if ((every_node)); then
      for task in "${chosen[@]}"; do create_job "$task"; done
    elif ((${#chosen[@]})); then
      create_job "${chosen[@]}"
    fi
  done
}

# Notes which GPU a pod has, by its node and its device files, and tells the pod to go on waiting.
# shellcheck disable=SC2016 # The pod's shell expands these words.
identify() {
  kube 60 exec "$1" --container=warpcheck -- sh -c ': >/work/asked
    for file in /dev/nvidia[0-9]* /dev/nvidia-caps/*; do
      [ ! -e "$file" ] || printf "%s " "$WARPCHECK_NODE:$file"
    done' >"$scratch/$1.gpu"
}

# With time-slicing, several pods can be given one GPU, and no lock reaches from one pod to another.
# Debuggers that share a GPU hang and lose stops, so such pods get the bundle one after another.
# $3 lists the pods that still run.
offer_bundle() {
  local pod=$1 task=$2 running=$3 gpu holder
  if [[ ! -f $scratch/$pod.identify ]]; then
    transfer identify "$pod"
    asked_at[$pod]=$SECONDS
    return
  fi
  gpu=$(<"$scratch/$pod.gpu")
  holder=${holder_of[${gpu:-$pod}]-$pod}
  if [[ $holder == "$pod" || $running != *" $holder "* ]]; then
    holder_of[${gpu:-$pod}]=$pod
    transfer send_bundle "$pod"
    return
  fi
  [[ ${is_waiting[$pod]-} ]] || echo "${task/\//:}: it shares its GPU with $holder, and waits for its turn" >&2
  is_waiting[$pod]=1
  ((SECONDS < ${asked_at[$pod]} + 300)) || rm -f -- "$scratch/$pod.identify"
}

# A stream can be cut with no error, so the bundle gets its name only if it has its size.
# shellcheck disable=SC2016 # The pod's shell expands these words.
send_bundle() {
  kube 900 exec --stdin "$1" --container=warpcheck -- sh -c \
    'cat >/work/part.$$ && [ "$(wc -c </work/part.$$)" -eq "$0" ] && mv /work/part.$$ /work/bundle' \
    "$(wc -c <"$bundle")" <"$bundle"
}

# Only whole results reach the task's folder. The pod then ends, and frees its GPU.
collect() {
  local pod=$1 folder=$out/tasks/$2 staged=$scratch/$1
  if [[ ! -f $folder/exit ]]; then
    rm -rf -- "$staged" && mkdir -- "$staged"
    kube 900 exec "$pod" --container=warpcheck -- tar -czf - -C /work/out . |
      tar -xzf - -C "$staged" --no-same-owner
    kube 60 logs "$pod" --container=warpcheck >"$staged/pod.log" || true
    mv -T -- "$staged" "$folder"
  fi
  kube 60 exec "$pod" --container=warpcheck -- touch /work/collected
}

# A line for each Job that is not over, and for each pod: its name, its Job and index, what it
# waits for, and its state in words.
# shellcheck disable=SC2016 # These are the variables of a Go template.
readonly STATUS='{{range .items}}{{if eq .kind "Job"}}
  {{- $over := false}}{{range .status.conditions}}
    {{- if and (eq .status "True") (ne .type "Suspended")}}{{$over = true}}{{end}}{{end}}
  {{- if not $over}}{{.metadata.name}} - job{{"\n"}}{{end}}
{{- else}}
  {{- $ready := false}}{{$running := false}}{{range .status.containerStatuses}}
    {{- if eq .name "warpcheck"}}{{$ready = .ready}}{{$running = .state.running}}{{end}}{{end}}
  {{- .metadata.name}} {{index .metadata.labels "batch.kubernetes.io/job-name"}}/
  {{- index .metadata.annotations "batch.kubernetes.io/job-completion-index"}}
  {{- if .metadata.deletionTimestamp}} - being deleted
  {{- else if $ready}} results finished{{else if $running}} bundle running{{else}} - {{.status.phase}}{{end}}
  {{- with .spec.nodeName}} on {{.}}{{end}}{{with .status.reason}}, {{.}}{{end}}
  {{- range .status.conditions}}{{if and .reason (eq .type "PodScheduled" "DisruptionTarget")}}, {{.reason}}
    {{- with .message}}: {{printf "%q" .}}{{end}}{{end}}{{end}}
  {{- range .status.containerStatuses}}{{range .state}}{{with .reason}}, {{.}}{{end}}
    {{- with .message}}: {{printf "%q" .}}{{end}}{{end}}{{end}}{{"\n"}}
{{- end}}{{end}}'

# Starts a transfer for the pod $2 in the background, as a process group that can be ended as one.
# A transfer that fails, or that finds no room, is tried again in a later round.
transfer() {
  local running
  mapfile -t running < <(jobs -pr)
  [[ " ${running[*]} " != *" ${transfer_of[$2]-none} "* ]] && ((${#running[@]} < TRANSFERS)) || return 0
  [[ ! -f $scratch/$2.$1 ]] || return 0
  set -m
  ("$@"; touch "$scratch/$2.$1") </dev/null &
  set +m
  transfer_of[$2]=$! pause=1
}

# Serves the pods until every Job is over. A node that is cut off reports nothing, so the deadline is
# kept here too. If the API server does not answer, it is asked again up to 30 times.
serve_pods() {
  local end=$((SECONDS + deadline)) pause=1 failures=0 is_over listing running pod place wants words task
  while ((has_jobs && SECONDS < end && failures < 30)); do
    if listing=$(kube 60 get jobs,pods --selector="$OWNER=$id" --output=go-template="$STATUS"); then
      failures=0 is_over=1 running=" "
      while read -r pod place wants words; do
        [[ $wants != bundle && $words != "being deleted"* ]] || running+="$pod "
      done <<<"$listing"
      while read -r pod place wants words; do
        [[ $wants != job ]] || is_over=0
        task=${task_of[${place:--}]-}
        [[ $task ]] || continue
        if [[ $words != "${state[$task]}" && ! -f $out/tasks/$task/exit ]]; then
          state[$task]=$words pause=1
          echo "${task/\//:}: $words" >&2
        fi
        if [[ $wants == results ]]; then
          transfer collect "$pod" "$task"
        elif [[ $wants == bundle ]]; then
          offer_bundle "$pod" "$task" "$running"
        fi
      done <<<"$listing"
      ((!is_over)) || return 0
    else
      failures=$((failures + 1))
    fi
    sleep $((pause++ < 50 ? pause / 5 + 1 : 10)) &
    wait $!
  done
}

# Removes what carries this command's own label, and waits half a minute for its pods to go.
clean_up() {
  local transfers end=$((SECONDS + 30)) left
  trap '' INT TERM HUP
  mapfile -t transfers < <(jobs -pr)
  kill -- "${transfers[@]/#/-}" "${transfers[@]}" 2>/dev/null || true
  if ((has_sent)); then
    has_sent=0
    kube 20 delete jobs --selector="$OWNER=$id" --cascade=background --wait=false >/dev/null || end=0
    until left=$(kube 20 get jobs,pods --selector="$OWNER=$id" --output=name) && [[ ! $left ]]; do
      if ((SECONDS >= end)); then
        echo "Kubernetes may still hold Jobs or pods with the label $OWNER=$id" >&2
        break
      fi
      sleep 1
    done
  fi
  rm -rf -- "$scratch"
}

merge() {
  local runner task name folder arguments=() task_failed=0 code=0
  for runner in "${runners[@]}"; do arguments+=(--expect "$runner"); done
  for task in "${tasks[@]}"; do
    name=${task/\//:} folder=$out/tasks/$task
    ((!every_node)) || arguments+=(--expect-node "${task#*/}")
    [[ -f $folder/run.json ]] && arguments+=("$folder")
    if [[ ! -f $folder/exit && ${obstacle[$task]-} ]]; then
      echo "$name was not tested (${obstacle[$task]}); add --only $name once that is mended, or --except ${task#*/}" >&2
    elif [[ ! -f $folder/exit ]]; then
      echo "$name did not finish (last seen: ${state[$task]-by an earlier command}); to send it again, add --only $name" >&2
    elif [[ ! -f $folder/run.json ]] || grep -qxvE '[0145]' "$folder/exit"; then
      echo "$name ended with an error (see $folder/pod.log)" >&2
      task_failed=1
    fi
  done
  # Without --only, every result is from these Jobs, however long some of their pods were pending.
  ((${#only[@]})) || max_age=(--max-age 10y)
  "$warpcheck" merge --out "$out" "${allow_skips[@]}" "${max_age[@]}" "${arguments[@]}" || code=$?
  # A pod can fail after its last cell, which its run does not show.
  return $((task_failed && (code == 0 || code == 5) ? 3 : code))
}

((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) || refuse "this script needs bash 4.4"
readonly OWNER=warpcheck/submission
id=$(od -An -N6 -tx1 /dev/urandom | tr -d ' ')
bundle="" image="" out="" shards=1 every_node=0 resource=nvidia.com/gpu has_resource=0 runtime_class="" deadline=2h
job_count=0 has_sent=0 has_jobs=0
labels=() runners=() tasks=() only=() excepted=() patches=() kubectl_options=()
max_age=() allow_skips=() record_node=() run_arguments=()
declare -A selector=() task_of=() transfer_of=() state=() is_planned=() resource_of=() obstacle=()
declare -A holder_of=() asked_at=() is_waiting=()
parse "$@"
# If this command is refused or cancelled, the last merged run must not pass for its result.
if [[ -e $out/run.json ]] && ((${#only[@]} == 0)); then mark_incomplete "$out" "${runners[0]-}"; fi
validate
plan
if [[ -e $out/run.json ]] && ((${#only[@]})); then mark_incomplete "$out" "${runners[0]}"; fi
mkdir -p -- "$out" && scratch=$(mktemp -d -- "$out/.submitting-XXXXXX") || exit 3
trap clean_up EXIT
trap 'exit 4' INT TERM HUP
submit
serve_pods
clean_up
trap - EXIT INT TERM HUP
merge
