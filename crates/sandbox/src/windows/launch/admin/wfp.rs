//! Installs the planned filters in the Windows Filtering Platform.

use std::{io, ptr};

use pinfold_process::win32::terminated;
use windows_sys::Win32::Foundation::{
    FWP_E_ALREADY_EXISTS, FWP_E_FILTER_NOT_FOUND, FWP_E_SUBLAYER_NOT_FOUND, HANDLE,
};
use windows_sys::Win32::NetworkManagement::WindowsFilteringPlatform::*;
use windows_sys::Win32::System::Rpc::RPC_C_AUTHN_WINNT;
use windows_sys::core::GUID;

use super::super::check_code;
use super::super::security::Descriptor;
use super::check_unless;
use crate::windows::identity::{Installation, Opening, Sid};
use crate::windows::plan::filters::{self, Condition, Family, Filter, Layer};

/// The heaviest, so that no other product's hard permit comes first.
const SUBLAYER_WEIGHT: u16 = u16::MAX;

/// Replaces the filters in one transaction, so that there is no moment without them.
pub(super) fn install(
    owner: Installation,
    account: &Sid,
    proxy_port: Option<u16>,
) -> io::Result<()> {
    let transaction = Transaction::begin(owner)?;
    transaction.delete(filters::every_name())?;
    transaction.add_sublayer()?;
    transaction.add_all(&filters::filters(proxy_port), account)?;
    transaction.commit()
}

/// With no `group`, it only removes the opening's filters.
pub(super) fn replace_opening(
    owner: Installation,
    opening: Opening,
    group: Option<&Sid>,
) -> io::Result<()> {
    let (transaction, filters) = (Transaction::begin(owner)?, filters::for_opening(opening));
    transaction.delete(filters.iter().map(|filter| filter.name.clone()))?;
    group.map_or(Ok(()), |group| transaction.add_all(&filters, group))?;
    transaction.commit()
}

/// The openings must have gone before, or the sublayer is in use.
pub(super) fn remove(owner: Installation) -> io::Result<()> {
    let transaction = Transaction::begin(owner)?;
    transaction.delete(filters::every_name())?;
    // SAFETY: the engine is open.
    let code = unsafe { FwpmSubLayerDeleteByKey0(transaction.engine, &transaction.sublayer()) };
    check_unless(code, &[FWP_E_SUBLAYER_NOT_FOUND.cast_unsigned()])?;
    transaction.commit()
}

/// Closing the engine aborts whatever was not committed.
struct Transaction {
    engine: HANDLE,
    owner: Installation,
}

impl Transaction {
    fn begin(owner: Installation) -> io::Result<Self> {
        let mut engine = ptr::null_mut();
        // SAFETY: null asks for this machine, the caller's identity and a lasting session.
        check_code(unsafe {
            FwpmEngineOpen0(ptr::null(), RPC_C_AUTHN_WINNT, ptr::null(), ptr::null(), &mut engine)
        })?;
        let transaction = Self { engine, owner };
        // SAFETY: the engine is open.
        check_code(unsafe { FwpmTransactionBegin0(engine, 0) }).map(|()| transaction)
    }

    fn commit(self) -> io::Result<()> {
        // SAFETY: the engine is open.
        check_code(unsafe { FwpmTransactionCommit0(self.engine) })
    }

    fn key(&self, name: &str) -> GUID {
        GUID::from_u128(self.owner.key(name))
    }

    fn sublayer(&self) -> GUID {
        self.key("sublayer")
    }

    fn delete(&self, names: impl Iterator<Item = String>) -> io::Result<()> {
        for name in names {
            // SAFETY: the engine is open.
            let code = unsafe { FwpmFilterDeleteByKey0(self.engine, &self.key(&name)) };
            check_unless(code, &[FWP_E_FILTER_NOT_FOUND.cast_unsigned()])?;
        }
        Ok(())
    }

    fn add_sublayer(&self) -> io::Result<()> {
        let mut name = terminated(self.owner.group())?;
        let sublayer = FWPM_SUBLAYER0 {
            subLayerKey: self.sublayer(),
            displayData: FWPM_DISPLAY_DATA0 {
                name: name.as_mut_ptr(),
                description: ptr::null_mut(),
            },
            flags: FWPM_SUBLAYER_FLAG_PERSISTENT,
            weight: SUBLAYER_WEIGHT,
            ..Default::default()
        };
        // SAFETY: the engine is open, and the name outlives the call.
        let code = unsafe { FwpmSubLayerAdd0(self.engine, &sublayer, ptr::null_mut()) };
        check_unless(code, &[FWP_E_ALREADY_EXISTS.cast_unsigned()])
    }

    /// A filter matches the tokens that a list grants one right, which takes `who` to be enabled.
    fn add_all(&self, filters: &[Filter], who: &Sid) -> io::Result<()> {
        let list = Descriptor::parse(&format!("D:(A;;{FWP_ACTRL_MATCH_FILTER:#x};;;{who})"))?;
        filters.iter().try_for_each(|filter| self.add(filter, &list))
    }

    fn add(&self, filter: &Filter, list: &Descriptor) -> io::Result<()> {
        let mut name = terminated(format!("{}: {}", self.owner.group(), filter.name))?;
        let mut blob = FWP_BYTE_BLOB { size: list.size(), data: list.as_ptr().cast() };
        let user = FWP_CONDITION_VALUE0_0 { sd: &mut blob };
        let mut conditions = vec![field(
            FWPM_CONDITION_ALE_USER_ID,
            FWP_MATCH_EQUAL,
            FWP_SECURITY_DESCRIPTOR_TYPE,
            user,
        )];
        conditions.extend(filter.conditions.iter().copied().map(condition));
        let action = if filter.permits { FWP_ACTION_PERMIT } else { FWP_ACTION_BLOCK };
        let native = FWPM_FILTER0 {
            filterKey: self.key(&filter.name),
            displayData: FWPM_DISPLAY_DATA0 {
                name: name.as_mut_ptr(),
                description: ptr::null_mut(),
            },
            flags: FWPM_FILTER_FLAG_PERSISTENT,
            layerKey: layer(filter),
            subLayerKey: self.sublayer(),
            weight: FWP_VALUE0 {
                r#type: FWP_UINT8,
                Anonymous: FWP_VALUE0_0 { uint8: filter.weight },
            },
            numFilterConditions: conditions.len() as u32,
            filterCondition: conditions.as_mut_ptr(),
            action: FWPM_ACTION0 { r#type: action, ..Default::default() },
            ..Default::default()
        };
        // SAFETY: the engine is open, and all that the filter points to outlives the call.
        check_code(unsafe {
            FwpmFilterAdd0(self.engine, &native, ptr::null_mut(), ptr::null_mut())
        })
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // SAFETY: the engine is open, and is not used again.
        unsafe { FwpmEngineClose0(self.engine) };
    }
}

fn layer(filter: &Filter) -> GUID {
    match (filter.layer, filter.family) {
        (Layer::Connect, Family::V4) => FWPM_LAYER_ALE_AUTH_CONNECT_V4,
        (Layer::Connect, Family::V6) => FWPM_LAYER_ALE_AUTH_CONNECT_V6,
        (Layer::Accept, Family::V4) => FWPM_LAYER_ALE_AUTH_RECV_ACCEPT_V4,
        (Layer::Accept, Family::V6) => FWPM_LAYER_ALE_AUTH_RECV_ACCEPT_V6,
        (Layer::Bind, Family::V4) => FWPM_LAYER_ALE_RESOURCE_ASSIGNMENT_V4,
        (Layer::Bind, Family::V6) => FWPM_LAYER_ALE_RESOURCE_ASSIGNMENT_V6,
    }
}

fn condition(condition: Condition) -> FWPM_FILTER_CONDITION0 {
    use FWP_CONDITION_VALUE0_0 as Value;
    match condition {
        Condition::Protocol(uint8) => {
            field(FWPM_CONDITION_IP_PROTOCOL, FWP_MATCH_EQUAL, FWP_UINT8, Value { uint8 })
        }
        Condition::LocalPort(uint16) => {
            field(FWPM_CONDITION_IP_LOCAL_PORT, FWP_MATCH_EQUAL, FWP_UINT16, Value { uint16 })
        }
        Condition::RemotePort(uint16) => {
            field(FWPM_CONDITION_IP_REMOTE_PORT, FWP_MATCH_EQUAL, FWP_UINT16, Value { uint16 })
        }
        Condition::Loopback => {
            let flag = Value { uint32: FWP_CONDITION_FLAG_IS_LOOPBACK };
            field(FWPM_CONDITION_FLAGS, FWP_MATCH_FLAGS_ALL_SET, FWP_UINT32, flag)
        }
    }
}

fn field(
    key: GUID,
    test: FWP_MATCH_TYPE,
    kind: FWP_DATA_TYPE,
    value: FWP_CONDITION_VALUE0_0,
) -> FWPM_FILTER_CONDITION0 {
    let value = FWP_CONDITION_VALUE0 { r#type: kind, Anonymous: value };
    FWPM_FILTER_CONDITION0 { fieldKey: key, matchType: test, conditionValue: value }
}
