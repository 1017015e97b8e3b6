use super::*;
use crate::ir::{Axes, Binary, Reduction, Type, Unary};

fn target(version: &str, device: &str) -> Target {
    Target::default().mlx(version.parse().unwrap()).device(device.parse().unwrap())
}

#[test]
fn versions_parse_as_mlx_prints_them() {
    let cases = [
        ("0.31.1", "0.31.1"),
        ("v0.32", "0.32.0"),
        ("0.32.0.dev20260501+abc123", "0.32.0.dev"),
        ("0.33.0rc1", "0.33.0.dev"),
        ("0.32.1.post1", "0.32.1"),
        ("1.0.0+local", "1.0.0"),
    ];
    for (text, shown) in cases {
        assert_eq!(text.parse::<Version>().unwrap().to_string(), shown);
    }
    for text in ["", "latest", "0", "0.32.", "0.32.x", "0.32.1.2", "0.32.1-", "99999999999.0.0"] {
        let error = text.parse::<Version>().unwrap_err();
        assert!(error.message().contains("is not an MLX version"), "{text}");
    }
    assert!("0.31.0".parse::<Version>().unwrap_err().message().contains("0.31.1"));
}

#[test]
fn a_hazard_follows_its_releases_and_devices() {
    assert!(Target::default().has(Hazard::FusedFlip));
    assert!(target("0.31.2", "cuda").has(Hazard::FusedFlip));
    assert!(target("0.32.0.dev1", "metal").has(Hazard::FusedFlip));
    assert!(!target("0.32.0", "gpu").has(Hazard::FusedFlip));
    assert!(!target("0.31.1", "cpu").has(Hazard::FusedFlip));
    assert!(target("0.31.2", "gpu").has(Hazard::IncBlock2d));
    assert!(!target("0.31.1", "gpu").has(Hazard::IncBlock2d));
    assert!(!target("0.31.2", "cuda").has(Hazard::IncBlock2d));
}

#[test]
fn a_future_release_counts_as_the_newest() {
    let (newest, future) = (Target::default().mlx(Version::NEWEST), Version::new(7, 0, 0));
    for hazard in Hazard::ALL.iter().copied() {
        assert_eq!(hazard.is_in_release(future), newest.has(hazard), "{}", hazard.name());
    }
}

#[test]
fn a_workaround_can_be_forced_by_any_of_its_names() {
    let forced = target("0.32.5", "cpu").avoid("fused_flip_two_inputs").unwrap();
    assert!(forced.misread(&Op::Binary(Binary::Add), &[]).is_some());
    assert!(Target::default().avoid("nothing").is_err());
}

#[test]
fn natives_and_layouts_depend_on_the_target() {
    let (trunc, flip) = (Op::Unary(Unary::Trunc), Op::Flip(Axes::one(0)));
    for (target, native) in [(Target::default(), false), (target("0.32.5", "cpu"), true)] {
        assert_eq!((target.can_run(&trunc), target.can_run(&flip)), (native, native));
    }
    let sum = Op::Reduce { kind: Reduction::Sum, axes: Axes::one(0) };
    let [vector, matrix] =
        [&[4][..], &[4, 4]].map(|shape| Type::new(DType::Float32, shape.iter().copied()));
    assert!(target("0.32.5", "metal").misread(&sum, &[&matrix]).is_some());
    assert!(target("0.32.5", "metal").misread(&sum, &[&vector]).is_none());
    assert!(target("0.31.1", "cuda").misread(&sum, &[&matrix]).is_none());
}

#[test]
fn every_name_belongs_to_one_hazard() {
    for hazard in Hazard::ALL.iter().copied() {
        assert_eq!(format!("{hazard:?}").to_lowercase(), hazard.name().replace('_', ""));
        for name in hazard.description().aliases.iter().chain([&hazard.name()]) {
            assert_eq!(Hazard::find(name).unwrap(), hazard);
        }
    }
}

#[test]
fn every_hazard_has_a_probe() {
    let probed: Vec<Hazard> = Probe::all().iter().map(|probe| probe.hazard).collect();
    assert_eq!(probed, Hazard::ALL);
    for probe in Probe::all() {
        let is_missing = probe.program.is_empty() || probe.expected.is_empty();
        assert_eq!(is_missing, probe.unreachable.is_some(), "{}", probe.hazard.name());
    }
}

/// `UPDATE_DOCS=1 cargo test --lib the_manual` writes the table.
#[test]
fn the_manual_lists_the_catalogue() {
    const HEAD: &str = "| name | what goes wrong | where | safe form | what restride does |\n|---|---|---|---|---|\n";
    let row = |hazard: Hazard| {
        let Description { name, summary, safe_form, avoided, references, .. } =
            hazard.description();
        let (releases, devices) = (hazard.show_releases(), hazard.show_devices());
        let reports = if references.is_empty() {
            String::new()
        } else {
            format!(" ({})", references.join(", "))
        };
        format!(
            "| `{name}` | {summary}{reports} | {releases}; {devices} | {safe_form} | {avoided} |\n"
        )
    };
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/hazards.md");
    let manual = std::fs::read_to_string(path).unwrap();
    let prose = manual.split(HEAD).next().unwrap();
    let wanted =
        format!("{prose}{HEAD}{}", Hazard::ALL.iter().copied().map(row).collect::<String>());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &wanted).unwrap();
    } else {
        assert_eq!(manual, wanted);
    }
}
