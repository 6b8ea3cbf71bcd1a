//! The example Kubernetes Job, without a cluster.

use serde_json::Value;

use super::*;

/// Prints the Job's container, if the whole manifest fits the API's schema with no unknown field.
const VALIDATE: &str = "
import json, sys, kubernetes_validate, yaml
job = yaml.safe_load(sys.argv[1])
kubernetes_validate.validate(job, '1.33', strict=True)
print(json.dumps(job['spec']['template']['spec']['containers'][0]))";

#[test]
fn the_job_fits_the_schema_and_its_script_runs_a_sandboxed_turn() {
    let Some(clients) = Clients::find() else { return };
    let mut world = World::new(PINFOLD);
    let manifest = include_str!("../../../../../xtask/package/job.yaml");
    let validate = |text: &str| clients.python(&world, VALIDATE).arg(text).finish();
    let misspelt = validate(&manifest.replace("runAsNonRoot", "runAsNonroot"));
    assert!(misspelt.err.contains("runAsNonroot") && !misspelt.status.success(), "{misspelt:?}");
    let container: Value = serde_json::from_str(&validate(manifest).succeeded().out).unwrap();

    let model = Model::start([awaited("echo blue > a.txt; touch ../outside"), Step::say("Done.")]);
    let settings = model.flags().into_iter().filter(|word| word != "-c");
    world.write(".pinfold/config.toml", Vec::from_iter(settings).join("\n"));
    world.write("work/.keep", "");
    world.hand_over();
    let programs = world.program.parent().unwrap().to_owned();
    put_first_on_path(&mut world, &programs);

    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let words = ["command", "args"].map(|key| container[key].as_array().unwrap());
    let words = words.into_iter().flatten().map(text);
    let mut words = words.skip_while(|word| word != "--").skip(1);
    let mut pod = world.command(words.next().unwrap());
    pod.args(words).current_dir(world.home.join("work"));
    pod.envs(
        container["env"].as_array().unwrap().iter().map(|v| (text(&v["name"]), text(&v["value"]))),
    );
    pod.env("REPOSITORY", &world.workspace).env("JOB_COMPLETION_INDEX", "1");
    // The only backend that needs no namespaces.
    let run = pod.env("PINFOLD_BACKEND", "landlock").env(KEY_VARIABLE, "key").finish().succeeded();

    assert!(run.out.contains("-red\n+blue\n"), "{run:?}");
    assert!(format!("{:?}", model.requests()[0]).contains("Fix the compiler"));
    assert!(!world.home.join("work/outside").exists());
}
