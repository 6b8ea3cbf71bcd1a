//! npm, pip and cargo install from registries that the tests lay out as files.

use pinfold_testkit::clients::Clients;
use pinfold_testkit::{CANARY, World};

use super::{PINFOLD, Scene};

#[test]
fn npm_finds_a_private_scope_through_the_hidden_npmrc() {
    let Some(scene) = Scene::new() else { return };
    scene.world.host(&format!(
        r#"cd ~/www; mkdir package @corp
        for entry in open:public @corp/tool:private; do
            name=${{entry%:*}} site=${{entry#*:}}
            manifest='"name": "'$name'", "version": "1.0.0"'
            echo "{{$manifest}}" > package/package.json; echo "console.log('$site')" > package/index.js
            tar czf $site.tgz package
            dist='"dist": {{"tarball": "https://'$site.test:$PORT/$site.tgz'"}}'
            echo '{{"versions": {{"1.0.0": {{'"$manifest, $dist"'}}}}}}' > $name
        done
        cat > ~/.npmrc <<END
registry=https://public.test:$PORT/
@corp:registry=https://private.test:$PORT/
//private.test:$PORT/:_authToken={CANARY}
update-notifier=false
END"#
    ));
    let script = r#"echo {} > package.json; npm install --no-audit open @corp/tool >&2; node -r open -r @corp/tool -e ''
        cat $NPM_CONFIG_USERCONFIG >&2; ! cat ~/.npmrc >&2"#;
    let run =
        scene.inside("--allow-host public.test --allow-host private.test", script).succeeded();
    assert_eq!(run.out, "public\nprivate\n");
    assert!(run.err.contains("_authToken=") && !run.err.contains(CANARY), "{run:?}");
}

#[test]
fn pip_installs_a_wheel() {
    let (Some(scene), Some(clients)) = (Scene::new(), Clients::find()) else { return };
    scene.world.host(
        r#"mkdir -p ~/www/simple/tool/tool-1.dist-info; cd ~/www/simple/tool
        echo 'print("installed")' > tool.py; touch tool-1.dist-info/RECORD
        printf 'Metadata-Version: 2.1\nName: tool\nVersion: 1\n' > tool-1.dist-info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' > tool-1.dist-info/WHEEL
        python3 -m zipfile -c tool-1-py3-none-any.whl tool.py tool-1.dist-info
        echo '<a href="tool-1-py3-none-any.whl">tool</a>' > index.html"#,
    );
    let script = format!(
        "{} install -q --isolated --disable-pip-version-check --no-cache-dir --target . tool \
             --index-url https://me:$DEPLOY_API_TOKEN@$SITE/simple/
        python3 tool.py",
        clients.pip().display()
    );
    scene.prints_for_both_sites(&script, "installed");
}

#[test]
fn cargo_fetches_a_crate() {
    // An ordinary user may be unable to reach the toolchain.
    let Some(mut scene) = Scene::of(World::of_current_user(PINFOLD), "") else { return };
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    scene.world.env.get_mut("PATH").unwrap().insert_str(0, &format!("{}:", toolchain.display()));
    scene.world.host(
        r#"cd ~/www; mkdir -p tool-1.0.0/src; echo '// fetched' > tool-1.0.0/src/lib.rs
        printf '[package]\nname = "tool"\nversion = "1.0.0"\n' > tool-1.0.0/Cargo.toml
        tar czf tool-1.0.0.crate tool-1.0.0; sum=$(sha256sum tool-1.0.0.crate | cut -c-64)
        for name in public private; do
            mkdir -p $name/to/ol
            echo '{"name": "tool", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "'$sum'"}' \
                > $name/to/ol/tool
            echo '{"auth-required": true, "dl": "https://'$name.test:$PORT'/{crate}-{version}.crate"}' \
                > $name/config.json
        done"#,
    );
    let script = r#"export CARGO_HOME=$PWD/home CARGO_REGISTRIES_OWN_TOKEN=$DEPLOY_API_TOKEN
        export CARGO_REGISTRIES_OWN_INDEX=sparse+https://$SITE/$name/
        export CARGO_REGISTRIES_OWN_CREDENTIAL_PROVIDER=cargo:token
        mkdir src; touch src/lib.rs
        printf '[package]\nname = "app"\n[dependencies.tool]\nversion = "1"\nregistry = "own"' > Cargo.toml
        cargo fetch -q; cat home/registry/src/*/tool-1.0.0/src/lib.rs"#;
    scene.prints_for_both_sites(script, "// fetched");
}
