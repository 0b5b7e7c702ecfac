//! An `async fn` may run its runtime, wherever its policy comes from.

use ipc_core::process::{Call, Spawner};
use ipc_core::sandbox::Policy;
use ipc_core::sandboxed;

fn narrow_spawner() -> Spawner {
    Spawner::default().policy(Policy::minimal())
}

#[sandboxed(policy = Policy::minimal)]
async fn with_own_policy(_: &Call) {}

#[sandboxed(spawner = narrow_spawner)]
async fn with_own_spawner() {}

struct Object;

#[sandboxed(spawner = narrow_spawner)]
impl Object {
    fn new() -> Self {
        Self
    }

    async fn method(&self) {}
}

#[tokio::test]
async fn the_policy_of_a_function_or_of_its_call_gains_the_right_to_a_runtime() {
    with_own_policy(&Call::new()).await.unwrap();
    with_own_policy(&Call::new().policy(Policy::minimal())).await.unwrap();
    with_own_policy(&Call::new().spawner(narrow_spawner())).await.unwrap();
}

#[tokio::test]
async fn the_policy_of_the_spawner_option_gains_the_right_to_a_runtime() {
    with_own_spawner().await.unwrap();
    Object::new().unwrap().method().await.unwrap();
}
