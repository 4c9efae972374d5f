; The debug-info kinds and fields that the test programs do not produce. LLVM 22 only.
define i32 @jump(i32 %a, target("spirv.Image", void, 1, 0) %image, <vscale x 2 x i8> %lanes) !dbg !4 {
entry:
    #dbg_label(!30, !31)
    #dbg_value(!DIArgList(i32 %a, i32 1), !32, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !31)
    #dbg_value(!{}, !32, !DIExpression(), !31)
  %got = callbr i32 asm "", "=r,!i"() to label %near [label %far], !dbg !31
far:
  ret i32 0, !dbg !31
near:
  store i32 %got, ptr undef
  ret i32 1
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!kinds = !{!10, !11, !12, !13, !14, !15, !16, !17, !18, !19, !20, !21, !22, !23, !24, !25}

!0 = distinct !DICompileUnit(language: DW_LANG_Fortran08, file: !1, emissionKind: FullDebug, macros: !{!26})
!1 = !DIFile(filename: "kinds.f90", directory: "", source: "end")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed, flags: DIFlagBigEndian)
!4 = distinct !DISubprogram(name: "jump", scope: !1, file: !1, line: 3, type: !5, spFlags: DISPFlagDefinition, unit: !0, thrownTypes: !{!3}, annotations: !6, targetFuncName: "other")
!5 = !DISubroutineType(types: !{null, !3})
!6 = !{!{!"btf_decl_tag", !"tag"}}
!7 = distinct !DIGlobalVariable(name: "bound", scope: !0, file: !1, line: 9, type: !3, isLocal: false, isDefinition: true, annotations: !6)
!10 = !GenericDINode(tag: DW_TAG_entry_point, header: "entry", operands: {!3, null, !1})
!11 = !DIStringType(name: "character(*)", stringLength: !7, stringLocationExpression: !DIExpression(DW_OP_deref), size: 8)
!12 = !DIGenericSubrange(count: !7, lowerBound: 1, stride: !DIExpression(DW_OP_deref))
!13 = !DICompositeType(tag: DW_TAG_array_type, baseType: !3, size: 8589934592, elements: !{!12}, dataLocation: !7, associated: !7, allocated: !DIExpression(DW_OP_deref), rank: !DIExpression(DW_OP_deref), bitStride: !7, annotations: !6)
!14 = !DISubrangeType(name: "digit", file: !1, line: 4, scope: !1, size: 4, baseType: !3, lowerBound: i64 0, upperBound: !7, bias: i64 1)
!15 = !DIFixedPointType(name: "fixed", size: 16, encoding: DW_ATE_signed_fixed, kind: Binary, factor: -4)
!16 = !DICommonBlock(scope: !4, declaration: !7, name: "shared", file: !1, line: 5)
!17 = !DIModule(scope: !0, name: "tools", includePath: "include", file: !1, line: 6)
!18 = !DIObjCProperty(name: "size", file: !1, line: 7, setter: "setSize", getter: "size", attributes: 1, type: !3)
!19 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !0, entity: !17, file: !1, line: 8, elements: !{!20})
!20 = !DIImportedEntity(tag: DW_TAG_imported_declaration, name: "alias", scope: !0, entity: !7)
!21 = !DIDerivedType(tag: DW_TAG_member, name: "dynamic", baseType: !3, size: !7, offset: !DIExpression(DW_OP_deref), extraData: !18, annotations: !6)
!22 = !DITemplateValueParameter(tag: DW_TAG_GNU_template_parameter_pack, name: "Pack", value: !{!23})
!23 = !DITemplateTypeParameter(name: "T", type: !3, defaulted: true)
!24 = !DICompositeType(tag: DW_TAG_structure_type, name: "special", specification: !13, flags: DIFlagFwdDecl)
!25 = !DILexicalBlockFile(scope: !4, file: !1, discriminator: 2)
!26 = !DIMacroFile(line: 1, file: !1, nodes: !{!27})
!27 = !DIMacro(type: DW_MACINFO_define, line: 2, name: "ONE", value: "1")
!30 = !DILabel(scope: !4, name: "start", file: !1, line: 10, column: 2)
!31 = !DILocation(line: 10, column: 3, scope: !25)
!32 = !DILocalVariable(name: "a", arg: 1, scope: !4, file: !1, line: 3, type: !3, annotations: !6)
