use std::sync::Arc;

use anyhow::Result;

use crate::api::doctor::*;
use crate::api::{Caller, Handles};
use crate::doctor;
use crate::parts::Core;

impl Handles<RunDoctor> for Core {
    async fn handle(self: &Arc<Self>, caller: &Caller, _: RunDoctor) -> Result<DoctorReport> {
        Ok(doctor::run(self, caller).await)
    }
}
