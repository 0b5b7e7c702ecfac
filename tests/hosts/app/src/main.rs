//! Uses two libraries that sandbox their work, and knows nothing of that.

#[tokio::main]
async fn main() {
    println!("{:?} {:?}", letters::count("héllo"), shouting::shout("héllo"));
}
